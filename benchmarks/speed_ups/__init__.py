"""Real speed-ups by public projects' own maintainers, replayed through the engine."""
