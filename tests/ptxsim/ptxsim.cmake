set(KERA_PTXAS ${PROJECT_BINARY_DIR}/ptxas CACHE STRING "NVIDIA's assembler, from CUDA 12")

# The simulator must give the same results on a processor without FMA.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64 AND NOT KERA_SANITIZE)
  add_test(NAME ptxsim_without_fma COMMAND qemu-x86_64 -cpu Nehalem $<TARGET_FILE:ptxsim_test>
           --gtest_filter=*ManualsResults:*InTiles)
endif()
