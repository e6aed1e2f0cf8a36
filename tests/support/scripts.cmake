find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)

# kera_script_test(NAME COMMAND...) runs a command in the project's root, on this build's `kera`.
function(kera_script_test name)
  add_test(NAME ${name} COMMAND ${ARGN} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT KERA=$<TARGET_FILE:kera>)
endfunction()

# kera_unittest(NAME MODULE) runs a module that needs only Python's standard library.
function(kera_unittest name module)
  kera_script_test(${name} ${Python3_EXECUTABLE} -B -m unittest ${module})
endfunction()

# kera_pytest(NAME ENVIRONMENT ARGUMENT...) runs pytest from one that scripts/test has put in build/.
function(kera_pytest name environment)
  kera_script_test(${name} ${PROJECT_BINARY_DIR}/${environment}/bin/python -B -m pytest -q
                   -p no:cacheprovider ${ARGN})
  set_tests_properties(${name} PROPERTIES TIMEOUT 900)
endfunction()
