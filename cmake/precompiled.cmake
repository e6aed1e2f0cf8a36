# A third of GCC's time goes to the standard headers, so they are compiled once. A launcher adds them
# behind ccache: checkouts still share results, and clang-tidy still sees a missing #include.

find_program(CCACHE_PROGRAM ccache)
if(CMAKE_CXX_COMPILER_LAUNCHER)
  return()
elseif(NOT CMAKE_CXX_COMPILER_ID MATCHES "^(GNU|Clang)$" OR PROJECT_BINARY_DIR MATCHES " ")
  # ccache would split the launcher's path at the space.
  if(CCACHE_PROGRAM)
    set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE_PROGRAM})
  endif()
  return()
endif()

set(headers <algorithm> <array> <bit> <chrono> <cmath> <cstdint> <cstring> <deque> <filesystem>
            <functional> <map> <memory> <mutex> <optional> <set> <span> <string> <string_view>
            <unordered_map> <unordered_set> <variant> <vector> <fmt/format.h>)
file(CONFIGURE OUTPUT precompiled.cpp CONTENT "")
add_library(precompiled OBJECT ${PROJECT_BINARY_DIR}/precompiled.cpp)
target_precompile_headers(precompiled PRIVATE ${headers})
target_link_libraries(precompiled PRIVATE fmt::fmt)
if(KERA_BUILD_TESTS)
  add_library(precompiled_for_tests OBJECT ${PROJECT_BINARY_DIR}/precompiled.cpp)
  target_precompile_headers(precompiled_for_tests PRIVATE ${headers} <gtest/gtest.h>)
  target_compile_options(precompiled_for_tests PRIVATE -O0)
  target_link_libraries(precompiled_for_tests PRIVATE fmt::fmt GTest::gtest)
endif()

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  set(KERA_PCH_FLAGS -fpch-deps)
endif()
configure_file(cmake/compile.sh compile @ONLY FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
if(CCACHE_PROGRAM)
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_PREFIX=${PROJECT_BINARY_DIR}/compile ${CCACHE_PROGRAM})
else()
  set(CMAKE_CXX_COMPILER_LAUNCHER ${PROJECT_BINARY_DIR}/compile)
endif()

function(kera_wait_for_precompiled_headers)
  get_directory_property(targets BUILDSYSTEM_TARGETS)
  set(first ${targets})
  list(FILTER first INCLUDE REGEX ^precompiled)
  list(FILTER targets EXCLUDE REGEX ^precompiled)
  # Ninja starts on a library's sources before the libraries it depends on, but waits for this.
  add_custom_target(headers_precompiled DEPENDS ${first})
  foreach(target IN LISTS targets)
    add_dependencies(${target} headers_precompiled)
  endforeach()
endfunction()
cmake_language(DEFER CALL kera_wait_for_precompiled_headers)
