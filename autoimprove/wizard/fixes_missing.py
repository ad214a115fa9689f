"""Giving a command that set-up tries what it turns out to need."""

from autoimprove.readiness.missing import remedy_for, run_with_links

__all__ = ["remedy_for", "run_with_links"]
