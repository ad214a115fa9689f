"""`vitest bench`: its tables, or the `--outputJson` of versions before 5."""

import re
from typing import Any

from autoimprove.measure.reports.report import NUMBER, Output, Rows, timed

TOOL = "vitest"
# A file, a group or a test. A label may come before its name, and a count or a duration after it.
_HEADING = re.compile(
    r"(?P<indent> +)[✓❯×] (?:[| ]bench[| ] )?(?P<name>.+?)(?: \(\d+[^()]*\))?(?: [\d.]+m?s)?"
)
_ROW = re.compile(rf" +(?:· )?(?P<name>.+?) +(?P<hz>{NUMBER})(?: +{NUMBER}){{7}} +±")


def from_text(output: Output) -> Rows:
    """The times are rounded to a tenth of a microsecond, so the rate is read. A table may be printed twice."""
    rates: dict[str, float] = {}
    headings: dict[int, str] = {}
    for line in output.text.split("\n") if any(output.find(r"^ +name +hz +min ")) else ():
        if heading := _HEADING.fullmatch(line):
            depth = len(heading["indent"])
            headings = {above: name for above, name in headings.items() if above < depth}
            headings[depth] = heading["name"]
        elif "±" in line and (row := _ROW.match(line)):
            rates[" > ".join([*headings.values(), row["name"]])] = float(row["hz"].replace(",", ""))
    return ((name, timed(1 / rate)) for name, rate in rates.items() if rate)


def from_json(document: Any) -> Rows:
    for group in (group for file in document["files"] for group in file["groups"]):
        for each in group["benchmarks"]:
            if each.get("mean"):
                yield f"{group['fullName']} > {each['name']}", timed(each["mean"], "ms")
