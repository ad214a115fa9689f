"""The earlier names of what is now in executors.py."""

from autoimprove.execute import executors
from autoimprove.execute.executor import MARKER

__all__ = ["MARKER", "available"]


def available() -> str | None:
    return found.name if (found := executors.available()) else None
