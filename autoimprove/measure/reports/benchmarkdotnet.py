"""BenchmarkDotNet: its summary tables, or the JSON exporter's file."""

import re
from typing import Any

from autoimprove.measure.reports.report import NUMBER, TIME_UNIT, Output, Rows, printed, timed

TOOL = "BenchmarkDotNet"
# Each class has a table of its own. Only the detailed results above it name the class.
_CLASS = r"^(?P<type>[^\s.]+)\.\S.*: .*\nRuntime = "
_TABLE = r"^(?P<head>\|(?:.*\|)? *Method *\|.*)\n\|[-:| ]+\n(?P<rows>(?:\|.*\n?)+)"
# A job with no name of its own is given one that may differ from run to run. Other columns tell the jobs apart.
_UNNAMED_JOB = re.compile(r"Job-[A-Z]{6}")


def from_text(output: Output) -> Rows:
    tables, type_name = [], ""
    for found in output.find(f"{_CLASS}|{_TABLE}"):
        type_name = found["type"] or type_name
        if found["head"] and "Mean" in _cells(found["head"]):
            tables.append((type_name, found))
    for type_name, table in tables:
        yield from _rows(table, type_name if len(tables) > 1 else "")


def _rows(table: re.Match[str], type_name: str) -> Rows:
    """The columns before `Mean` say which benchmark a row is: its method, job and parameters."""
    mean = _cells(table["head"]).index("Mean")
    for cells in map(_cells, table["rows"].splitlines()):
        if found := re.fullmatch(rf"({NUMBER})\s({TIME_UNIT}|m)", "".join(cells[mean : mean + 1])):
            parts = [each for each in (type_name, *cells[:mean]) if each and not _UNNAMED_JOB.fullmatch(each)]
            yield "/".join(parts), printed(found[1], found[2])


def _cells(line: str) -> list[str]:
    return [cell.strip(" *'") for cell in line.split("|")[1:]]


def from_json(document: Any) -> Rows:
    for each in document["Benchmarks"]:
        if statistics := each.get("Statistics"):
            yield each["FullName"], timed(statistics["Median"], "ns")
