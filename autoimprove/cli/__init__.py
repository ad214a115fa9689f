"""Thin commands: ask, print, exit. Internal."""
