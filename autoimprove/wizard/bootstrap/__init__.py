"""Finding and filling the gaps in a test suite before an optimiser finds them."""
