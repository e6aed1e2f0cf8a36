# What tools/ generates is up to date, and the programs of bench/ and tools/ still compile.
foreach(generator maths numerics)
  kera_script_test(generated_${generator} ${PROJECT_BINARY_DIR}/tools-python/bin/python -B
                   -m tools.${generator}.generate --check)
endforeach()
kera_unittest(tool_programs tests.tools.test_programs)
