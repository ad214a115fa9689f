"""Closed loops: repeating until a command passes."""
