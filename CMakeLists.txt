cmake_minimum_required(VERSION 3.22)
project(kera VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "A numerical language that gives the same bits on every machine")

option(KERA_BUILD_TESTS "Build the tests" ON)

include(cmake/toolchain.cmake)
include(cmake/sanitizers.cmake)
include(cmake/layers.cmake)
include(cmake/stdlib.cmake)
include(cmake/javascript.cmake)
include(cmake/embed_text.cmake)
include(cmake/compiler_build.cmake)

find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)
find_library(UTF8PROC_LIBRARY utf8proc REQUIRED)
find_library(SECCOMP_LIBRARY seccomp REQUIRED)
find_library(FFI_LIBRARY ffi REQUIRED)
find_library(ZIP_LIBRARY zip REQUIRED)
find_path(FAST_FLOAT_HEADERS fast_float/fast_float.h REQUIRED)

if(KERA_BUILD_TESTS)
  enable_testing()
  find_package(GTest REQUIRED)
  find_library(MPFR_LIBRARY mpfr REQUIRED)
  find_library(GMP_LIBRARY gmp REQUIRED)
endif()

include(cmake/precompiled.cmake)

# A layer sees the headers of the layers it USES and no others.
kera_layer(compiler/base USES fmt::fmt PRIVATE OpenSSL::Crypto)
kera_layer(compiler/syntax USES base PRIVATE ${UTF8PROC_LIBRARY})
kera_layer(compiler/format USES syntax)
kera_layer(compiler/graph USES base TEST_USES ${MPFR_LIBRARY} ${GMP_LIBRARY})
kera_layer(compiler/check USES syntax graph TEST_USES interp)
kera_layer(compiler/ir USES graph)
kera_layer(compiler/opt USES ir)
kera_layer(compiler/schedule USES opt)
kera_layer(compiler/kernel USES schedule)
kera_layer(compiler/partition USES opt)

kera_layer(keg USES graph TEST_USES runtime)

kera_layer(backends/interp USES graph)
kera_layer(backends/machine USES ir)
kera_layer(backends/x86 USES machine TEST_USES backend_tests)

kera_layer(backends/arm64 USES machine TEST_USES backend_tests)

kera_layer(backends/riscv USES machine TEST_USES backend_tests)

kera_layer(backends/elf USES machine)

kera_layer(backends/wasm USES machine kernel TEST_USES backend_tests)

kera_layer(backends/gpu USES kernel TEST_USES runtime tested_targets)
kera_embed_text(gpu gpu/hip/hip.h kera::gpu::hip_prelude backends/gpu/hip/prelude.hip)

kera_layer(backends/verilog USES kernel TEST_USES fuzz)

kera_layer(devices/cuda_api)
kera_layer(devices/ptxsim USES cuda_api base Threads::Threads)
kera_layer(devices/hipsim USES cuda_api base ${CMAKE_DL_LIBS} TEST_USES runtime)
kera_embed_text(hipsim hipsim/simulator.h kera::hipsim::builtins_text devices/hipsim/interface.inc
                devices/hipsim/builtins.hip)

kera_layer(runtime USES check kernel partition keg interp x86 arm64 riscv elf wasm gpu ptxsim
                        Threads::Threads
           PRIVATE nlohmann_json::nlohmann_json ${ZIP_LIBRARY} ${SECCOMP_LIBRARY} ${FFI_LIBRARY}
                   OpenSSL::Crypto ${CMAKE_DL_LIBS})
target_include_directories(runtime SYSTEM PRIVATE ${FAST_FLOAT_HEADERS})
kera_embed_text(runtime runtime/fpga/target.h kera::fpga::harness_text runtime/fpga/calls.inc
                runtime/fpga/harness.inc)
kera_embed_stdlib(runtime)
kera_embed_javascript(runtime)
kera_embed_text(runtime runtime/aot/c/abi_header.h kera::aot::abi_header runtime/aot/c/kera_abi.h)
kera_name_compiler_build(runtime)
# One file of the runtime sees the simulated AMD GPU.
target_link_libraries(runtime INTERFACE $<LINK_ONLY:hipsim>)
set_source_files_properties(runtime/gpu/rocm_sim.cpp PROPERTIES INCLUDE_DIRECTORIES
                            ${PROJECT_BINARY_DIR}/include/hipsim)

# Only these see circuits.
target_link_libraries(runtime INTERFACE $<LINK_ONLY:verilog>)
file(GLOB circuit_users CONFIGURE_DEPENDS runtime/fpga/*.cpp cli/circuit*.cpp)
set_source_files_properties(${circuit_users} runtime/security/launch.cpp cli/build.cpp cli/explain.cpp
                            cli/checkpoints.cpp cli/receipt.cpp cli/run.cpp PROPERTIES INCLUDE_DIRECTORIES
                            ${PROJECT_BINARY_DIR}/include/verilog)

kera_layer(lsp/analysis USES runtime format)
kera_layer(lsp/server USES analysis PRIVATE nlohmann_json::nlohmann_json)

include(cli/cli.cmake)
include(bindings/c/c.cmake)
include(bindings/python/python.cmake)
include(cmake/package/install.cmake)
if(KERA_BUILD_TESTS)
  include(tests/support/scripts.cmake)
  include(tests/backend/backend.cmake)
  include(tests/cli/cli.cmake)
  include(tests/security/security.cmake)
  include(tests/lsp/lsp.cmake)
  include(tests/aot/aot.cmake)
  include(tests/bindings/bindings.cmake)
  include(tests/docs/docs.cmake)
  include(tests/gpt2/gpt2.cmake)
  include(tests/tools/tools.cmake)
  include(tests/frozen/frozen.cmake)
  include(tests/targets/targets.cmake)
  include(tests/execution/execution.cmake)
  target_sources(verilog_test PRIVATE tests/execution/cases.cpp)
  include(tests/x86/older_processors.cmake)
  include(tests/wasm/javascript.cmake)
  include(tests/fuzz/fuzz.cmake)
  include(tests/keg_fuzz/keg_fuzz.cmake)
  include(tests/parser_fuzz/parser_fuzz.cmake)
  include(tests/ptxsim/ptxsim.cmake)
  include(tests/rocm/rocm.cmake)
  include(tools/maths/maths.cmake)

  # No test may touch its user's compile cache.
  get_directory_property(all_tests TESTS)
  set_property(TEST ${all_tests} APPEND PROPERTY ENVIRONMENT
               KERA_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache)
  set_property(TEST ${all_tests} APPEND PROPERTY ENVIRONMENT KERA_PTXAS=${KERA_PTXAS})
  # Only the sandbox's own tests are about what this system forbids.
  set_property(TEST ${all_tests} APPEND PROPERTY ENVIRONMENT KERA_QUIET_SANDBOX=1)
  include(tests/support/sanitizers.cmake)
endif()
