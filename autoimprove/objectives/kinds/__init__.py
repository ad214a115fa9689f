"""One module for each kind of goal. They are cheap to import, and load their evaluators only when asked."""
