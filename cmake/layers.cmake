# Sets RESULT to a new include root that holds one link to FOLDER.
function(kera_include_root folder result)
  get_filename_component(name ${folder} NAME)
  set(root ${PROJECT_BINARY_DIR}/include/${name})
  file(MAKE_DIRECTORY ${root})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${root}/${name} SYMBOLIC)
  set(${result} ${root} PARENT_SCOPE)
endfunction()

# kera_test(NAME LIBRARY...) builds tests/NAME/*.cpp as NAME_test.
function(kera_test name)
  file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/${name}/*.cpp)
  add_executable(${name}_test ${sources})
  target_compile_options(${name}_test PRIVATE -O0)
  target_compile_definitions(${name}_test PRIVATE KERA_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_link_libraries(${name}_test PRIVATE ${ARGN} GTest::gtest_main)
endfunction()

# kera_layer(FOLDER [USES ...] [PRIVATE ...] [TEST_USES ...])
#
# Builds FOLDER as a library named after its last component, and tests/NAME/*.cpp as NAME_test.
# Each layer has an include root of its own, so
# `#include "graph/types.h"` compiles only in a layer that uses `graph`.
function(kera_layer folder)
  cmake_parse_arguments(arg "" "" "USES;PRIVATE;TEST_USES" ${ARGN})
  get_filename_component(name ${folder} NAME)
  kera_include_root(${folder} root)

  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/*.cpp)
  if(NOT sources)
    add_library(${name} INTERFACE)
    target_include_directories(${name} INTERFACE ${root})
    target_link_libraries(${name} INTERFACE ${arg_USES})
    return()
  endif()
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC ${root})
  target_link_libraries(${name} PUBLIC ${arg_USES} PRIVATE ${arg_PRIVATE})

  file(GLOB tests CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/${name}/*.cpp)
  if(KERA_BUILD_TESTS AND tests)
    kera_test(${name} ${name} ${arg_TEST_USES})
    add_test(NAME ${name} COMMAND ${name}_test)
  endif()
endfunction()
