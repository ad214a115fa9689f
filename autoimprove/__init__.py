"""Let any coding agent improve a number overnight, and keep only the gains that are real."""

__version__ = "0.1.0"
