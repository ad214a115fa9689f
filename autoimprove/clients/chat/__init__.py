"""What is installed in a coding agent: the skill, its hooks, and the exported program."""
