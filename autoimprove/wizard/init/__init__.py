"""Writing an improve.md from what a repository shows."""
