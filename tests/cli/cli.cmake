# The `kera` program, run as a user runs it.

foreach(subject fmt cli diff receipts signatures explain cache targets checkpoints checkpoint_files
                ranks limits endings help)
  kera_unittest(${subject} tests.cli.test_${subject})
endforeach()
kera_unittest(gpu_commands tests.cli.test_gpu)
kera_unittest(verilog_commands tests.cli.test_verilog)

# Its mismatch report needs a broken back end, which the program itself must not hold.
kera_test(crosscheck commands fuzz)
add_test(NAME crosscheck COMMAND crosscheck_test)
