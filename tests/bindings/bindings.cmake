# The C API and the Python package, each installed from this build into a temporary folder.
foreach(subject install values calls)
  kera_pytest(bindings_${subject} python tests/bindings/test_${subject}.py)
endforeach()
