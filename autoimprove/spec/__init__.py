"""Reading improve.md: fields, scope and scores. Internal."""
