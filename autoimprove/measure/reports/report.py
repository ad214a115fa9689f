"""What the readers of benchmark tools' reports have in common."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

from autoimprove.spec.conversion import convert
from autoimprove.spec.extract import short_lines
from autoimprove.spec.goal import Goal

# For use in a pattern. Some tools group the digits with commas.
NUMBER = r"\d[\d,]*(?:\.\d+)?(?:e[-+]?\d+)?"
TIME_UNIT = r"(?:[pnuµμm]?s|sec|min)"
_DOCUMENT_START = re.compile(r"^(?:\{|\[\s*\{)", re.M)
_MOST_DOCUMENTS = 200


@dataclass(frozen=True)
class Benchmark:
    value: float
    unit: str = ""
    goal: Goal = "lower"
    # How often one run reported it. The value is the median.
    prints: int = 1
    # What reported it: a tool, `BENCH` or `METRIC`.
    tool: str = ""


Rows = Iterator[tuple[str, Benchmark]]


class Output:
    """Both streams of a command, with no escape sequences."""

    def __init__(self, text: str) -> None:
        self._whole = text
        self.text = short_lines(text)

    def find(self, pattern: str) -> Iterator[re.Match[str]]:
        return re.finditer(pattern, self.text, re.M)

    @cached_property
    def documents(self) -> list[Any]:
        """The JSON documents that start at the start of a line."""
        found, position = [], 0
        for _ in range(_MOST_DOCUMENTS):
            if not (start := _DOCUMENT_START.search(self._whole, position)):
                break
            position = start.end()
            with suppress(ValueError, RecursionError):
                document, position = json.JSONDecoder().raw_decode(self._whole, start.start())
                found.append(document)
        return found


class Report(Protocol):
    """A module that reads one tool. Rows that the tool reports as failed or skipped are left out."""

    TOOL: str

    def from_text(self, output: Output) -> Rows:
        """What it prints by default."""

    def from_json(self, document: Any) -> Rows:
        """For any other tool's document it yields nothing, or fails on a missing key or a wrong type."""


def printed(number: str, unit: str) -> Benchmark:
    return Benchmark(float(number.replace(",", "")), unit)


def timed(value: float, unit: str = "s") -> Benchmark:
    """In the unit that reads best."""
    seconds = convert(float(value), unit, "s")
    unit = "s" if seconds >= 1 else "ms" if seconds >= 1e-3 else "µs" if seconds >= 1e-6 else "ns"
    return Benchmark(convert(seconds, "s", unit), unit)
