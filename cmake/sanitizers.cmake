# Builds with sanitizers, for scripts/sanitize and scripts/fuzz. They need Clang.
set(KERA_SANITIZE "" CACHE STRING "address (with undefined behaviour), thread, or nothing")
if(NOT KERA_SANITIZE)
  return()
elseif(KERA_SANITIZE STREQUAL address)
  # The checks of calls read what Clang puts before a function, which generated code lacks.
  set(sanitizers -fsanitize=address,undefined -fno-sanitize=function,vptr)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  set(sanitizer_runtime asan)
elseif(KERA_SANITIZE STREQUAL thread)
  set(sanitizers -fsanitize=thread)
  set(sanitizer_runtime tsan)
else()
  message(FATAL_ERROR "KERA_SANITIZE is `${KERA_SANITIZE}`, and must be address or thread")
endif()
# Shared, so that hosts of libkera can load it first.
execute_process(COMMAND ${CMAKE_CXX_COMPILER}
                        -print-file-name=libclang_rt.${sanitizer_runtime}-${CMAKE_SYSTEM_PROCESSOR}.so
                OUTPUT_VARIABLE KERA_SANITIZER_LIBRARY OUTPUT_STRIP_TRAILING_WHITESPACE)
get_filename_component(sanitizer_folder ${KERA_SANITIZER_LIBRARY} DIRECTORY)
add_link_options(-shared-libsan LINKER:-rpath,${sanitizer_folder})
add_compile_options(${sanitizers} -gline-tables-only -fno-omit-frame-pointer)
add_link_options(${sanitizers})

# The layers that read input tell the fuzzers which of their branches it took.
function(kera_measure_coverage)
  foreach(layer base syntax format graph check keg runtime analysis server)
    target_compile_options(${layer} PRIVATE
                           -fsanitize-coverage=inline-8bit-counters,pc-table,trace-cmp)
  endforeach()
endfunction()
if(KERA_SANITIZE STREQUAL address)
  cmake_language(DEFER CALL kera_measure_coverage)
endif()
