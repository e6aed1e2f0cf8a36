# The comparison of the elementary functions with MPFR: a library, the tests that sample with it, and
# the slow checks and the benchmark, which are built only on request.
file(GLOB maths_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/check/*.cpp)
list(FILTER maths_sources EXCLUDE REGEX "/(main|exhaustive)\\.cpp$")
add_library(maths_reference STATIC ${maths_sources})
target_include_directories(maths_reference PUBLIC ${CMAKE_CURRENT_LIST_DIR}/check)
target_link_libraries(maths_reference PUBLIC runtime ${MPFR_LIBRARY} ${GMP_LIBRARY})

add_executable(maths_test ${PROJECT_SOURCE_DIR}/tests/maths/maths_test.cpp)
target_compile_options(maths_test PRIVATE -O0)
target_link_libraries(maths_test PRIVATE maths_reference GTest::gtest_main)
add_test(NAME maths COMMAND maths_test)

add_executable(maths_check EXCLUDE_FROM_ALL ${CMAKE_CURRENT_LIST_DIR}/check/main.cpp
                                            ${CMAKE_CURRENT_LIST_DIR}/check/exhaustive.cpp)
# Its loops run 2^32 times, on the machine that builds it.
target_compile_options(maths_check PRIVATE -O3 -march=native -fno-trapping-math)
target_link_libraries(maths_check PRIVATE maths_reference)

add_executable(maths_bench EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/bench/maths.cpp)
target_link_libraries(maths_bench PRIVATE maths_reference)

# The loops around the C library are the benchmark's baseline, whatever the build's own level.
set_source_files_properties(${CMAKE_CURRENT_LIST_DIR}/check/functions.cpp
                            PROPERTIES COMPILE_OPTIONS -O2)
