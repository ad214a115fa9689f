"""Seeing through a core that is shared, with the other side or with other programs."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean, median

from autoimprove.execute.completed import Usage
from autoimprove.measure.reports import Benchmark
from autoimprove.measure.sample import Sample, score_of
from autoimprove.spec.conversion import is_speed
from autoimprove.stats.scale import GainScale

# A side that waits for more than this share of its CPU time leaves the core to others for a while.
_NO_WAITING = 0.02
_CLEAR_SAVING = 0.03
_PAIRS_ON_TRUST = 6


def stretch(usage: Usage) -> float:
    """How many times longer it took than its own work."""
    return usage.wall_s / max(usage.cpu_s, 1e-6)


def threads(usage: Usage) -> float:
    """How many were runnable, on average. Unlike busy cores, that does not depend on other work on the machine."""
    return usage.runnable_s / usage.wall_s


def never_waits(usage: Usage) -> bool:
    return usage.waiting_s <= _NO_WAITING * usage.cpu_s


def unshared(sample: Sample, factor: float, exponent: int) -> Sample:
    """As it would have been with the core to itself. `exponent` is that of `Sharing`."""
    if not (sample.score and exponent):
        return sample
    return replace(
        sample,
        score=replace(sample.score, value=sample.score.value / factor**exponent),
        benchmarks={name: _unshared(each, factor) for name, each in sample.benchmarks.items()},
    )


def saves_cpu(bests: Sequence[Sample], candidates: Sequence[Sample], scale: GainScale) -> bool:
    """Whether the CPU meter shows a gain that other work on the machine may be hiding from a printed time."""
    by_seed = {each.seed: each for each in bests}
    savings, gains = [], []
    for candidate in candidates:
        if (best := by_seed.get(candidate.seed)) and best.usage and candidate.usage:
            savings.append(1 - candidate.usage.cpu_s / max(best.usage.cpu_s, 1e-6))
            gains.append(scale.gain(score_of(best), score_of(candidate)))
    if not savings or median(savings) < _CLEAR_SAVING:
        return False
    # The saving may lie outside the part that is timed, and then the scores will not lean its way for long.
    return len(gains) < _PAIRS_ON_TRUST or fmean(gains) > 0


def _unshared(benchmark: Benchmark, factor: float) -> Benchmark:
    if not is_speed(benchmark.unit):
        return benchmark
    return replace(benchmark, value=benchmark.value * factor ** (-1 if benchmark.goal == "lower" else 1))
