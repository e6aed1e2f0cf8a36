"""Independent references for the tests of the standard library."""
