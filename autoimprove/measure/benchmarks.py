"""Reading a sample's benchmarks against the baseline's, and their geometric mean."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import pairwise
from pathlib import Path
from statistics import geometric_mean, median

from autoimprove.execute.completed import Completed
from autoimprove.journal.setup import ScoreFormat
from autoimprove.measure.reports import BENCH, Benchmark, read_benchmarks
from autoimprove.measure.sample import Failure, Sample
from autoimprove.spec.amounts import Amount
from autoimprove.spec.conversion import UnitError, convert, convertible, is_speed
from autoimprove.spec.goal import Goal
from autoimprove.spec.model import Check
from autoimprove.spec.reading import NoMatch, Notation, Reading, ScoreError
from autoimprove.stats.estimators import constant, robust_scale
from autoimprove.stats.evidence import BenchmarkBaseline
from autoimprove.stats.suite import PairsByName, Suite, gains_of
from autoimprove.text import some, with_unit

# The form of a score that is the benchmarks' mean.
MEAN = "benchmarks"
_METRIC = "METRIC"
# Whole words of a metric's name. Errors that may lie near 0, where any change is a large share, are not here.
_QUALITIES: dict[Goal, str] = {
    "higher": "accuracy acc recall precision f1 fscore auc auroc auprc bleu rouge rougel meteor ndcg mrr psnr ssim "
    "iou miou dice r2 quality correct correctness fidelity exactmatch passrate successrate",
    "lower": "perplexity ppl wer cer",
}
_NOT_QUALITIES = {"time", "ms", "us", "ns", "s", "sec", "seconds", "latency", "loss", "drop", "error", "bits"}

Benchmarks = Mapping[str, Benchmark]


class SuiteReader:
    """Until `known` is measured, the first sample fixes each benchmark's unit."""

    def __init__(self, check: Check, known: Suite, command: str) -> None:
        self._check, self._known, self._command = check, known, command
        self._goal: Goal = "higher" if check.goal == "higher" else "lower"
        self._units = {name: each.unit for name, each in known.items()}

    def read(
        self, done: Completed, metrics: Mapping[str, Amount], seed: int, root: Path
    ) -> dict[str, Benchmark]:
        """Raises Failure."""
        found = {}
        try:
            for printed, each in read_benchmarks(done.stdout, done.stderr, self._goal).items():
                # hyperfine names a benchmark by its command, which may hold what differs between samples.
                name = printed.replace(str(root), ".")
                name = name.replace(str(seed), "$AUTOIMPROVE_SEED") if seed > 99_999 else name
                found[name] = self._in_known_unit(name, each)
        except ScoreError as error:
            raise Failure(
                "error", f"{self._command} gave a suite that cannot be read. {error}", done
            ) from None
        for name, amount in metrics.items():
            if goal := self._quality_goal(name, amount.unit):
                found[f"{_METRIC} {name}"] = Benchmark(amount.value, amount.unit, goal, tool=_METRIC)
        self._require_all(found, done)
        return found

    def mean(self, found: Benchmarks, like: Notation | None) -> Reading:
        """Of the baseline's benchmarks alone, so that adding a quick one does not pay. Raises ScoreError."""
        names = [name for name, each in self._known.items() if each.scored]
        if not (names := names or scored_names(self._check, found)):
            raise NoMatch(_why_none(self._check, found))
        if flat := [name for name in names if found[name].value <= 0]:
            raise ScoreError(f"{some(flat)} came to 0 or less, as from a benchmark that did not run.")
        members = [found[name] for name in sorted(names)]
        unit = like.unit if like else self._common_unit(members)
        try:
            values = [
                convert(each.value, each.unit, unit) if unit else self._oriented(each) for each in members
            ]
        except UnitError as error:
            raise ScoreError(f"The benchmarks' mean cannot be taken: {error}.") from None
        return Reading(float(f"{geometric_mean(values):.12g}"), 1, pinned=MEAN, notation=Notation(unit))

    def _common_unit(self, members: Sequence[Benchmark]) -> str:
        """A rate among times counts as its inverse."""
        units = [each.unit for each in members if each.goal == self._goal] or [
            "ns/op" * (self._goal == "lower")
        ]
        return units[0] if all(convertible(each.unit, units[0]) for each in members) else ""

    def _oriented(self, benchmark: Benchmark) -> float:
        return benchmark.value if benchmark.goal == self._goal else 1 / benchmark.value

    def _in_known_unit(self, name: str, benchmark: Benchmark) -> Benchmark:
        unit = self._units.setdefault(name, benchmark.unit)
        try:
            return replace(benchmark, value=convert(benchmark.value, benchmark.unit, unit), unit=unit)
        except UnitError as error:
            raise ScoreError(f"For {name}, {error}, as the unchanged code printed it.") from None

    def _quality_goal(self, name: str, unit: str) -> Goal | None:
        """Which way is better, if the metric is a quality that no line of improve.md names."""
        words = _words_of(name)
        named = any(
            re.search(rf"(?<!\w){re.escape(name)}(?!\w)", each or "") for each in self._check.extractors
        )
        if named or unit not in ("", "%") or words & _NOT_QUALITIES:
            return None
        return next((goal for goal, names in _QUALITIES.items() if words & set(names.split())), None)

    def _require_all(self, found: Benchmarks, done: Completed) -> None:
        prints = {name: found[name].prints if name in found else 0 for name in self._known}
        if gone := [name for name, each in self._known.items() if prints[name] < max(1, each.prints)]:
            raise Failure(
                "error", f"{self._command} no longer reports {some(gone)}, as the unchanged code does", done
            )
        if forged := [name for name, each in self._known.items() if each.prints == 1 < prints[name]]:
            reason = f"{some(forged)} was reported more than once, but once by the unchanged code"
            raise Failure("rejected", reason, done)


def _words_of(name: str) -> set[str]:
    """`top1Accuracy` has `accuracy`, `bleu4` has `bleu`, and `pass_rate` has `passrate`."""
    parts = re.findall(r"[a-z]+\d*", re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", "_", name).lower())
    return {*parts, *(part.rstrip("0123456789") for part in parts), *map("".join, pairwise(parts))}


def scored_names(check: Check, found: Benchmarks) -> list[str]:
    """Those of which the mean would be taken. A name with brackets matches itself too."""
    glob = check.benchmarks or "*"
    return [
        name
        for name, each in found.items()
        if each.tool != _METRIC and each.value > 0 and (fnmatchcase(name, glob) or name == glob)
    ]


def has_bench_lines(found: Benchmarks) -> bool:
    return any(each.tool == BENCH for each in found.values())


def _why_none(check: Check, found: Benchmarks) -> str:
    listed = [
        f"{name} ({with_unit(each.value, each.unit)})" for name, each in found.items() if each.tool != _METRIC
    ]
    if listed:
        return f"No benchmark with a value above 0 matches `{check.benchmarks or '*'}`. It reports {some(listed)}."
    return "It printed no line such as `BENCH parse=12.5 ms`, and no known tool's report."


def suite_of(check: Check, samples: Sequence[Sample]) -> dict[str, BenchmarkBaseline]:
    """What the unchanged code reported in every one of its samples."""
    if not samples:
        return {}
    first, score = samples[0].benchmarks, samples[0].score
    is_mean = bool(score and score.pinned == MEAN)
    is_cost = bool(score and (check.goal == "lower" or is_speed(score.unit)))
    counted = [set(scored_names(check, each.benchmarks)) for each in samples] if is_mean else [set()]
    suite = {}
    for name, benchmark in first.items():
        reports = [each.benchmarks[name] for each in samples if name in each.benchmarks]
        quality = benchmark.tool == _METRIC
        if len(reports) < len(samples) or (quality and not (is_cost and check.max_loss is not None)):
            continue
        values = [each.value for each in reports]
        suite[name] = BenchmarkBaseline(
            median(values),
            benchmark.unit,
            benchmark.goal,
            scored=all(name in each for each in counted),
            quality=quality,
            prints=benchmark.prints if constant(each.prints for each in reports) else 0,
            steady=constant(values) and (len(values) > 1 or check.runs == 1),
        )
    return suite


def with_noise(printed: ScoreFormat, pairs: PairsByName) -> ScoreFormat:
    """With each benchmark's noise, from pairs in which both sides were the unchanged code."""
    suite = {}
    for name, each in printed.benchmarks.items():
        gains = gains_of(each.goal, pairs.get(name, ()))
        suite[name] = replace(each, scale=robust_scale(gains), pairs=len(gains))
    return replace(printed, benchmarks=suite)
