"""JMH: its last table, or `-rf json`. Secondary results, such as a profiler's or a percentile, are left out."""

from typing import Any

from autoimprove.measure.reports.report import Benchmark, Output, Rows

TOOL = "JMH"
# JMH writes decimals as the locale does, and never groups digits.
_NUMBER = r"\d+(?:[.,]\d+)?"
_ROW = (
    r"^(?:\[info\] )?(?P<name>[\w.$]+)(?P<parameters>(?: +\S+)*?) +(?P<mode>thrpt|avgt|sample|ss)"
    rf"(?: +\d+)? +(?P<value>{_NUMBER})(?: \S +(?:≈ )?\S+)? +(?P<unit>\w+/\w+)$"
)


def from_text(output: Output) -> Rows:
    for row in output.find(_ROW):
        values = [each for each in row["parameters"].split() if each != "N/A"]
        yield _row(row["name"], values, row["mode"], float(row["value"].replace(",", ".")), row["unit"])


def from_json(document: Any) -> Rows:
    for each in document:
        result, values = each["primaryMetric"], list(each.get("params", {}).values())
        yield _row(each["benchmark"], values, each["mode"], float(result["score"]), result["scoreUnit"])


def _row(name: str, parameters: list[str], mode: str, value: float, unit: str) -> tuple[str, Benchmark]:
    """One method can be measured in several modes."""
    return "/".join([name, *parameters, mode]), Benchmark(
        value, unit, "higher" if mode == "thrpt" else "lower"
    )
