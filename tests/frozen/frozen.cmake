# What earlier releases computed and stored, which this build must reproduce and open.

foreach(subject corpus coverage)
  kera_unittest(frozen_${subject} tests.frozen.test_${subject})
endforeach()
