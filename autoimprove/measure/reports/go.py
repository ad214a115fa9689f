"""`go test -bench`. It has no JSON report."""

import os
import re
from typing import Any

from autoimprove.measure.reports.report import NUMBER, Output, Rows, printed

TOOL = "go test"
_ROW = rf"^pkg: (?P<package>\S+)$|^Benchmark(?P<name>\S+) *\t *\d+\t *(?P<value>{NUMBER}) ns/op"


def from_text(output: Output) -> Rows:
    rows, package = [], ""
    for row in output.find(_ROW):
        package = row["package"] or package
        if row["name"]:
            rows.append((package.rpartition("/")[2], row["name"], row["value"]))
    suffix, several = _processors([name for _, name, _ in rows]), len({row[0] for row in rows}) > 1
    for package, name, value in rows:
        prefix = f"{package}." if several else ""
        yield f"{prefix}Benchmark{name.removesuffix(suffix)}", printed(value, "ns/op")


def _processors(names: list[str]) -> str:
    """Go ends each name with the number of processors, but not where it has only one."""
    endings = {found[0] if (found := re.search(r"-\d+$", name)) else "" for name in names}
    ending = endings.pop() if len(endings) == 1 else ""
    return ending if ending and int(ending[1:]) <= (os.cpu_count() or 1) else ""


def from_json(document: Any) -> Rows:
    yield from ()
