# What `kera build` writes, run natively and under qemu-user, and linked by each family's C compiler.
foreach(subject libraries executables symbols)
  kera_unittest(aot_${subject} tests.aot.test_${subject})
endforeach()
