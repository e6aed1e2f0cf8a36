# What the documentation and the examples say is run and compared with what `kera` does.

foreach(subject audit checker contributing examples library_reference pages references released tour)
  kera_unittest(docs_${subject} tests.docs.test_${subject})
endforeach()
