"""Several projects overnight, under one daily cap."""
