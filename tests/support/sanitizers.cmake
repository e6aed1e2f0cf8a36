# How the tests run in a build with sanitizers. See docs/testing.md.

# `scripts/sanitize thread` runs these.
set_property(TEST runtime security partition ptxsim analysis lsp_protocol checkpoints endings
                  security_effects bindings_calls APPEND PROPERTY LABELS threads)

if(KERA_SANITIZE)
  set(hosts ${all_tests})
  list(FILTER hosts INCLUDE REGEX ^bindings_)
  # Python and the C compiler inherit the library, and never free all that they hold.
  set_property(TEST ${hosts} APPEND PROPERTY ENVIRONMENT LD_PRELOAD=${KERA_SANITIZER_LIBRARY}
               LSAN_OPTIONS=detect_leaks=0)
  # It crashes a C function on purpose.
  set_property(TEST security_sandbox PROPERTY ENVIRONMENT_MODIFICATION
               ASAN_OPTIONS=string_append::handle_segv=0)
endif()
