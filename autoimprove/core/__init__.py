"""Types and decisions, with no I/O. Internal."""
