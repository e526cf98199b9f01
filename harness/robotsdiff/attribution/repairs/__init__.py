"""Ways to take one feature out of a case, each named for the cause that it tests."""
