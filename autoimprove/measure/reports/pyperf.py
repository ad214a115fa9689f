"""pyperf and pyperformance: their lines, or the JSON of `--output`."""

from statistics import median
from typing import Any

from autoimprove.measure.reports.report import NUMBER, Benchmark, Output, Rows, printed, timed

TOOL = "pyperf"
# What `pyperf timeit` calls the benchmark that it prints with no name.
_UNNAMED = "timeit"


def from_text(output: Output) -> Rows:
    result = rf"(?:(?P<name>.+): )?Mean \+- std dev: (?P<value>{NUMBER}) (?P<unit>\w+) \+- "
    for row in output.find(rf"^(?:### (?P<heading>.+) ###\n)?{result}"):
        yield row["name"] or row["heading"] or _UNNAMED, printed(row["value"], row["unit"])


def from_json(document: Any) -> Rows:
    for each in document["benchmarks"]:
        # What all benchmarks have in common is written once.
        details = document.get("metadata", {}) | each.get("metadata", {})
        value = median(value for run in each["runs"] for value in run.get("values", ()))
        unit = details.get("unit", "second")
        yield details["name"], timed(value) if unit == "second" else Benchmark(value, "B" * (unit == "byte"))
