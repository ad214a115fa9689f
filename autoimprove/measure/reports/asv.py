"""What `asv run` prints or stores. A `track_` benchmark may run either way, and is left out."""

import math
import re
from collections.abc import Iterator
from itertools import product
from typing import Any

from autoimprove.measure.reports.report import NUMBER, TIME_UNIT, Benchmark, Output, Rows, printed, timed

TOOL = "asv"
_STEP = r"^\[ *[\d.]+%\] ··· "
_RESULT = re.compile(rf"(?P<value>{NUMBER})(?:±{NUMBER})?(?P<unit>{TIME_UNIT}|[mhkMGT]?)")
_KIND = re.compile(r"(?:^|\.)(?i:(time|mem|peakmem))[^.]*$")


def from_text(output: Output) -> Rows:
    table = rf"\n(?P<step>{_STEP})(?P<rule>=[= ]*)(?P<lines>(?:\n .*)+)"
    for step in output.find(rf"{_STEP}(?P<name>[\w.]+) +(?P<result>\S.*)(?:{table})?"):
        if not (kind := _KIND.search(step["name"])):
            continue
        for label, cell in _cells(step) if step["rule"] else [("", step["result"])]:
            if found := _RESULT.fullmatch(cell.strip()):
                unit = found["unit"] if kind[1].lower() == "time" else f"{found['unit']}B"
                yield step["name"] + label, printed(found["value"], unit)


def _cells(step: re.Match[str]) -> Iterator[tuple[str, str]]:
    """A row starts with its parameters' values. With several parameters, the last ones' values head the columns."""
    lines = [line[len(step["step"]) :] for line in step["lines"].splitlines()[1:]]
    rules = [
        at for at, line in enumerate(lines) if re.fullmatch(r"[-=][-= ]*", line) and line.strip() != "--"
    ]
    wide = lines[0].startswith("--")
    if len(rules) < 2 + wide:
        return
    spans = [each.span() for each in re.finditer("=+", step["rule"])]
    rows = [[line[start:end].strip() for start, end in spans] for line in lines]
    head_end, end = rules[wide : wide + 2]
    # The first rule of a wide table has one dash-run for each leading parameter, and one over all the results.
    leading = len(lines[rules[0]].split()) - 1
    for row in rows[head_end + 1 : end]:
        for heading, cell in list(zip(rows[head_end - 1], row, strict=True))[leading:]:
            yield f"({', '.join(filter(None, [*row[:leading], heading]))})", cell


def from_json(document: Any) -> Rows:
    """A file of `results/`, in which each benchmark has one result for each combination of its parameters."""
    for name, row in document["results"].items():
        columns = dict(zip(document["result_columns"], row, strict=False))
        if not (kind := _KIND.search(name)):
            continue
        for values, value in zip(product(*columns.get("params", ())), columns["result"] or (), strict=False):
            if value is not None and math.isfinite(value):
                label = f"({', '.join(values)})" if values else ""
                yield name + label, timed(value) if kind[1].lower() == "time" else Benchmark(value, "B")
