# Builds stdlib/**/*.kera into TARGET. The assembler includes the files as they are, so editing one
# recompiles only a table of their names.
option(KERA_STDLIB_FROM_SOURCE
       "For work on the standard library: read it from this source tree at run time" OFF)

function(kera_embed_stdlib target)
  set(folder ${PROJECT_SOURCE_DIR}/stdlib)
  file(GLOB_RECURSE paths CONFIGURE_DEPENDS ${folder}/*.kera)
  set(index 0)
  foreach(path ${paths})
    file(RELATIVE_PATH name ${folder} ${path})
    string(APPEND files "KERA_EMBED(${index}, \"${path}\")\n")
    string(APPEND entries "      KERA_ENTRY(${index}, \"${name}\"),\n")
    math(EXPR index "${index} + 1")
  endforeach()

  set(override "")
  if(KERA_STDLIB_FROM_SOURCE)
    set(override ${folder})
  endif()

  set(generated ${PROJECT_BINARY_DIR}/embedded_stdlib.cpp)
  configure_file(${PROJECT_SOURCE_DIR}/cmake/embedded_stdlib.cpp.in ${generated} @ONLY)
  target_sources(${target} PRIVATE ${generated})
  if(NOT KERA_STDLIB_FROM_SOURCE)
    set_source_files_properties(${generated} PROPERTIES OBJECT_DEPENDS "${paths}")
  endif()
endfunction()
