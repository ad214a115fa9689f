"""BenchmarkDotNet: its summary tables, or the JSON exporter's file."""

import re
from typing import Any

from autoimprove.measure.reports.report import NUMBER, TIME_UNIT, Output, Rows, printed, timed

TOOL = "BenchmarkDotNet"


def from_text(output: Output) -> Rows:
    """The columns before `Mean` say which benchmark a row is: its type, method, job and parameters."""
    for table in output.find(r"^(?P<head>\|(?:.*\|)? *Method *\|.*)\n\|[-:| ]+\n(?P<rows>(?:\|.*\n?)+)"):
        if "Mean" not in (columns := _cells(table["head"])):
            continue
        mean = columns.index("Mean")
        for cells in map(_cells, table["rows"].splitlines()):
            if found := re.fullmatch(rf"({NUMBER})\s({TIME_UNIT}|m)", "".join(cells[mean : mean + 1])):
                yield "/".join(filter(None, cells[:mean])), printed(found[1], found[2])


def _cells(line: str) -> list[str]:
    return [cell.strip(" *'") for cell in line.split("|")[1:]]


def from_json(document: Any) -> Rows:
    for each in document["Benchmarks"]:
        if statistics := each.get("Statistics"):
            yield each["FullName"], timed(statistics["Median"], "ns")
