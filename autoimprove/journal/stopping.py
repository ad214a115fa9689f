"""Moved."""

from autoimprove.engine.stopping import is_over as is_over
