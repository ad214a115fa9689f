"""Export: a program.md that any agent can follow with no engine, and reading what it reports."""
