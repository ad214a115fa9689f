"""Evaluations as tasks on a Ray cluster. docs/cluster.md says what runs where."""
