"""Whether an improve.md can be run, and trusted. Start at check.py. Nothing here asks or edits."""
