"""Events, state and decisions. Pure: no I/O, clock or randomness."""
