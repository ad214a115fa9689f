"""`vitest bench`: its tables, or the `--outputJson` of versions before 5."""

import re
from typing import Any

from autoimprove.measure.reports.report import NUMBER, Output, Rows, timed

TOOL = "vitest"
_TABLE = (
    r"^(?: +[✓❯×] (?P<group>.+?)(?: \(\d+\))?(?: [\d.]+m?s)?\n)? +name +hz +min .*\n(?P<rows>(?:.*±.*\n?)+)"
)
_ROW = re.compile(rf" +(?:· )?(?P<name>.+?) +(?P<hz>{NUMBER})(?: +{NUMBER}){{7}} +±")


def from_text(output: Output) -> Rows:
    """The times are rounded to a tenth of a microsecond, so the rate is read. A table may be printed twice."""
    rates = {}
    for table in output.find(_TABLE):
        for row in filter(None, map(_ROW.match, table["rows"].splitlines())):
            rates[" > ".join(filter(None, (table["group"], row["name"])))] = float(row["hz"].replace(",", ""))
    return ((name, timed(1 / rate)) for name, rate in rates.items() if rate)


def from_json(document: Any) -> Rows:
    for group in (group for file in document["files"] for group in file["groups"]):
        for each in group["benchmarks"]:
            if each.get("mean"):
                yield f"{group['fullName']} > {each['name']}", timed(each["mean"], "ms")
