# Capabilities, effects, the sandbox and the audit log.
kera_test(security runtime)
add_test(NAME security COMMAND security_test)

foreach(subject effects capabilities sandbox)
  kera_unittest(security_${subject} tests.security.test_${subject})
endforeach()
