"""pytest-benchmark: its tables, or `--benchmark-json`."""

import re
from typing import Any

from autoimprove.measure.reports.report import NUMBER, Output, Rows, printed, timed

TOOL = "pytest-benchmark"
# In order of preference, since `--benchmark-columns` may leave any out.
_COLUMNS = ("Median", "Mean", "Min")
# How a figure compares with the best in its column, as in `(1.03)` or `(>1000.0)`.
_RATIO = re.compile(r"(?<=\d) \([>\d.infa]+\)")


def from_text(output: Output) -> Rows:
    for table in output.find(r"^Name \(time in (?P<unit>\w+)\)(?P<head>.*)\n-+\n(?P<rows>(?:[^-\n].*\n)+)"):
        columns = re.sub(r"\(.*?\)", "", table["head"]).split()
        if not (wanted := next((each for each in _COLUMNS if each in columns), None)):
            continue
        for row in table["rows"].splitlines():
            name, *cells = _RATIO.sub("", row).rsplit(maxsplit=len(columns))
            if len(cells) == len(columns) and re.fullmatch(NUMBER, cell := cells[columns.index(wanted)]):
                yield name, printed(cell, table["unit"])


def from_json(document: Any) -> Rows:
    for each in document["benchmarks"]:
        yield each["name"], timed(each["stats"]["median"])
