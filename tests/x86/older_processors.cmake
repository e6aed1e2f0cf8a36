# Runs the x86 execution tests on emulated processors that have no more than each level needs, so
# that a newer instruction faults instead of passing unnoticed. QEMU cannot hold a sanitizer's
# terabytes of shadow memory.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64" AND NOT KERA_SANITIZE)
  find_program(QEMU_X86_PROGRAM qemu-x86_64)
  function(kera_test_on_processor name processor level filter)
    add_test(NAME ${name} COMMAND ${QEMU_X86_PROGRAM} -cpu ${processor} $<TARGET_FILE:x86_test>
                                  --gtest_filter=${filter})
    set_tests_properties(${name} PROPERTIES ENVIRONMENT KERA_X86_BEST_LEVEL=${level})
  endfunction()
  kera_test_on_processor(x86_on_sse2 qemu64,-pni sse2 Execution.*:Host.*)
  # QEMU's vmaskmov reads the lanes that are off, which faults beside a guard page.
  kera_test_on_processor(x86_on_haswell Haswell avx2 Execution.Every*:Host.Detects*)
endif()
