"""Where `Ask` was."""

from autoimprove.objectives.evaluator import Ask as Ask
