"""Processes, git, workspaces and stored state. Internal."""
