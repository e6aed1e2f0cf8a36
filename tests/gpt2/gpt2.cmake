# examples/gpt2 with a tiny model, and products as large as the real one's.
foreach(subject gpt2 large_products)
  kera_unittest(${subject} tests.gpt2.test_${subject})
endforeach()
