"""JMH: its last table, or `-rf json`. Secondary results, such as a profiler's or a percentile, are left out."""

from typing import Any

from autoimprove.measure.reports.report import Benchmark, Output, Rows

TOOL = "JMH"
# JMH writes decimals as the locale does, and never groups digits. Of a score below 0.0005 it gives only the order.
_SCORE = r"(?P<value>\d+(?:[.,]\d+)?)(?: \S +\S+)?|≈ 10⁻(?P<order>[⁰¹²³⁴-⁹]+)"
# Build tools such as sbt put a label before each line.
_ROW = (
    r"^(?:\[\w+\] )?(?P<name>[\w.$]+)(?P<parameters>(?: +\S+)*?) +(?P<mode>thrpt|avgt|sample|ss)"
    rf"(?: +\d+)? +(?:{_SCORE}) +(?P<unit>\w+/\w+)$"
)
_DIGITS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹", "0123456789")


def from_text(output: Output) -> Rows:
    for row in output.find(_ROW):
        values = [each for each in row["parameters"].split() if each != "N/A"]
        score = row["value"].replace(",", ".") if row["value"] else f"1e-{row['order'].translate(_DIGITS)}"
        yield _row(row["name"], values, row["mode"], float(score), row["unit"])


def from_json(document: Any) -> Rows:
    for each in document:
        result, values = each["primaryMetric"], list(each.get("params", {}).values())
        yield _row(each["benchmark"], values, each["mode"], float(result["score"]), result["scoreUnit"])


def _row(name: str, parameters: list[str], mode: str, value: float, unit: str) -> tuple[str, Benchmark]:
    """One method can be measured in several modes."""
    benchmark = Benchmark(value, unit, "higher" if mode == "thrpt" else "lower")
    return "/".join([name, *parameters, mode]), benchmark
