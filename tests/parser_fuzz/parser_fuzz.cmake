# The coverage-guided fuzzers of scripts/fuzz. Every build compiles them and tries their seeds.
file(GLOB reader_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.cpp)
list(FILTER reader_sources EXCLUDE REGEX "/(main|parser_fuzz_test)\\.cpp$")
add_library(readers STATIC ${reader_sources})
target_compile_options(readers PRIVATE -O0)
target_compile_definitions(readers PRIVATE KERA_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(readers PUBLIC runtime format server)

add_executable(parser_fuzz_test ${CMAKE_CURRENT_LIST_DIR}/parser_fuzz_test.cpp)
target_compile_options(parser_fuzz_test PRIVATE -O0)
target_link_libraries(parser_fuzz_test PRIVATE readers GTest::gtest_main)
add_test(NAME parser_fuzz COMMAND parser_fuzz_test)

if(KERA_SANITIZE STREQUAL address)
  add_executable(parser_fuzz ${CMAKE_CURRENT_LIST_DIR}/main.cpp)
  target_link_options(parser_fuzz PRIVATE -fsanitize=fuzzer -static-libsan
                      LINKER:--wrap=mmap,--wrap=munmap)
else()
  add_library(parser_fuzz OBJECT ${CMAKE_CURRENT_LIST_DIR}/main.cpp)
endif()
target_link_libraries(parser_fuzz PRIVATE readers)
