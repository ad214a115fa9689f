"""Reading a suite of benchmarks from what a command printed. A new tool is a module like `Report`, in `_REPORTS`."""

import math
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from statistics import median

from autoimprove.measure.reports import (
    asv,
    benchmarkdotnet,
    criterion,
    go,
    google_benchmark,
    hyperfine,
    jmh,
    pyperf,
    pytest_benchmark,
    vitest,
)
from autoimprove.measure.reports.report import Benchmark, Output, Report
from autoimprove.spec.conversion import UnitError, convert
from autoimprove.spec.extract import bench_amounts, plain_text
from autoimprove.spec.goal import Goal
from autoimprove.spec.reading import ScoreError
from autoimprove.text import one_line

__all__ = ["BENCH", "Benchmark", "read_benchmarks"]

BENCH = "BENCH"
_MOST_BENCHMARKS = 5000
_REPORTS: tuple[Report, ...] = (
    pytest_benchmark, pyperf, asv, hyperfine, go, criterion, google_benchmark, jmh, benchmarkdotnet, vitest,
)  # fmt: skip


def read_benchmarks(stdout: str, stderr: str = "", goal: Goal = "lower") -> dict[str, Benchmark]:
    """Every `BENCH` line, whose value runs the way of `goal`, and every row of a known tool. Raises ScoreError."""
    output = Output(plain_text(f"{stdout}\n{stderr}"))
    rows = [
        (name, Benchmark(amount.value, amount.unit, goal, tool=BENCH))
        for name, amount in bench_amounts(output.text)
    ]
    for report in _REPORTS:
        rows += [(name, replace(each, tool=report.TOOL)) for name, each in _rows(report, output)]
    by_name: dict[str, list[Benchmark]] = defaultdict(list)
    for name, each in rows:
        if math.isfinite(each.value):
            by_name[one_line(name, 300)].append(each)
    if len(by_name) > _MOST_BENCHMARKS:
        raise ScoreError(f"It reports {len(by_name)} benchmarks. At most {_MOST_BENCHMARKS} can be followed.")
    return {name: _median(name, repeats) for name, repeats in by_name.items()}


def _rows(report: Report, output: Output) -> list[tuple[str, Benchmark]]:
    """A tool may print a table beside its JSON, which is the more exact."""
    rows: list[tuple[str, Benchmark]] = []
    for document in output.documents:
        with suppress(LookupError, TypeError, ValueError, AttributeError, OverflowError):
            rows += list(report.from_json(document))
    return rows or list(report.from_text(output))


def _median(name: str, repeats: list[Benchmark]) -> Benchmark:
    try:
        values = [convert(each.value, each.unit, repeats[0].unit) for each in repeats]
    except UnitError as error:
        raise ScoreError(f"The benchmark {name} is reported in two units: {error}.") from None
    return replace(repeats[0], value=median(values), prints=len(repeats))
