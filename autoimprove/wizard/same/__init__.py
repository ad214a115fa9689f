"""Writing a `same` script, with no model."""
