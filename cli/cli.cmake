# The `kera` program, left at the top of the build folder.
find_package(CLI11 REQUIRED)

file(GLOB cli_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.cpp)
list(FILTER cli_sources EXCLUDE REGEX "/(main|command_line|completions)\\.cpp$")
add_library(commands STATIC ${cli_sources})
kera_include_root(cli cli_root)
target_include_directories(commands PUBLIC ${cli_root})
target_link_libraries(commands PUBLIC runtime format server)
set_source_files_properties(${CMAKE_CURRENT_LIST_DIR}/lsp.cpp PROPERTIES
                            COMPILE_DEFINITIONS KERA_VERSION="${PROJECT_VERSION}")
kera_embed_text(commands cli/help.h kera::cli::bash_script cli/shells/kera.bash)
kera_embed_text(commands cli/help.h kera::cli::zsh_script cli/shells/_kera)
kera_embed_text(commands cli/help.h kera::cli::fish_script cli/shells/kera.fish)

add_executable(kera ${CMAKE_CURRENT_LIST_DIR}/main.cpp ${CMAKE_CURRENT_LIST_DIR}/command_line.cpp
                    ${CMAKE_CURRENT_LIST_DIR}/completions.cpp)
target_link_libraries(kera PRIVATE commands CLI11::CLI11)
# The compiler makes many small vectors; on a long program this allocator halves its time. Only the
# program uses it, so a host that links the libraries keeps its own.
find_library(MIMALLOC_LIBRARY mimalloc REQUIRED)
if(KERA_SANITIZE STREQUAL thread)
  # This sanitizer has no `operator new`, and sees memory change hands only through `malloc`.
  target_link_libraries(kera PRIVATE -Wl,--push-state,--no-as-needed,-lstdc++,--pop-state)
endif()
target_link_libraries(kera PRIVATE -Wl,--push-state,--no-as-needed ${MIMALLOC_LIBRARY} -Wl,--pop-state)
# Optimising CLI11 takes the compiler far longer than it would ever save.
set_source_files_properties(${CMAKE_CURRENT_LIST_DIR}/command_line.cpp PROPERTIES
                            COMPILE_OPTIONS -O0 COMPILE_DEFINITIONS KERA_VERSION="${PROJECT_VERSION}")
