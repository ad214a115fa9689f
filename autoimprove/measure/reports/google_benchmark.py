"""Google Benchmark: its table, or `--benchmark_format=json`. The figure is the real time."""

import re
from typing import Any

from autoimprove.measure.reports.report import NUMBER, TIME_UNIT, Benchmark, Output, Rows, printed

TOOL = "Google Benchmark"
_AGGREGATE = re.compile(r"_(mean|median|stddev|cv|BigO|RMS)$")


def from_text(output: Output) -> Rows:
    if any(output.find(r"^Benchmark +Time +CPU +Iterations")):
        figures = rf"(?P<value>{NUMBER}) (?P<unit>{TIME_UNIT}) +{NUMBER} {TIME_UNIT} +\d+"
        rows = output.find(rf"^(?P<name>\S.*?) +{figures}")
        yield from _one_each([(row["name"], printed(row["value"], row["unit"])) for row in rows])


def from_json(document: Any) -> Rows:
    ran = [each for each in document["benchmarks"] if not (each.get("error_occurred") or each.get("skipped"))]
    timed = [each for each in ran if "real_time" in each]
    yield from _one_each([(each["name"], Benchmark(each["real_time"], each["time_unit"])) for each in timed])


def _one_each(rows: list[tuple[str, Benchmark]]) -> Rows:
    """Under `--benchmark_repetitions`, a benchmark's median stands for its repeats and its other aggregates."""
    repeated = {name.removesuffix("_stddev") for name, _ in rows if name.endswith("_stddev")}
    for name, benchmark in rows:
        if (plain := _AGGREGATE.sub("", name)) not in repeated:
            yield name, benchmark
        elif name.endswith("_median"):
            yield plain, benchmark
