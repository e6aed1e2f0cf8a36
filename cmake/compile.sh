#!/bin/sh
# Runs a compiler command, in the build folder, with the headers of precompiled.cmake. They suit
# only the level of optimisation that they were compiled at.
case " $* " in
  *" -DGTEST_HAS_PTHREAD"*" -O0 "*) name=precompiled_for_tests ;;
  *" -DGTEST_HAS_PTHREAD"* | *" -O"*" -O"*) exec "$@" ;;
  *" -DFMT_SHARED "*) name=precompiled ;;
  *) exec "$@" ;;
esac
exec "$@" @KERA_PCH_FLAGS@ -include "CMakeFiles/$name.dir/cmake_pch.hxx"
