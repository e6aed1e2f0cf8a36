# The `kera` program, run as a user runs it.
find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)

add_test(NAME cli COMMAND ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_LIST_DIR}/test_cli.py)
set_tests_properties(cli PROPERTIES ENVIRONMENT KERA=$<TARGET_FILE:kera>)

add_test(NAME explain COMMAND ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_LIST_DIR}/test_explain.py)
set_tests_properties(explain PROPERTIES ENVIRONMENT KERA=$<TARGET_FILE:kera>)

add_test(NAME cache COMMAND ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_LIST_DIR}/test_cache.py)
set_tests_properties(cache PROPERTIES ENVIRONMENT KERA=$<TARGET_FILE:kera>)
