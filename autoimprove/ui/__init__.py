"""Terminal and HTML views of a run. Internal."""
