"""Guided set-up: the questions, `init`, `eval-init` and `bootstrap`."""
