"""Seeing through a core that is shared, with the other side or with other programs."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean, median

from autoimprove.execute.completed import Usage
from autoimprove.execute.executors import executor_for
from autoimprove.measure.reports import Benchmark
from autoimprove.measure.sample import Sample, score_of
from autoimprove.spec.conversion import is_speed
from autoimprove.stats.evidence import Side
from autoimprove.stats.scale import GainScale
from autoimprove.system.checkout_config import CheckoutConfig

# Beyond this stretch, other programs had the core for a good part of the time.
_CROWDED = 1.15
# The most runnable threads, and the largest share of waiting, of a side that is one core's work.
_ONE_THREAD, _MOST_WAITING = 1.03, 0.1
_CLEAR_SAVING = 0.03
_PAIRS_ON_TRUST = 6


def stretch(usage: Usage) -> float:
    """How many times longer it took than its own work."""
    return usage.wall_s / max(usage.cpu_s, 1e-6)


def threads(usage: Usage) -> float:
    """How many were runnable, on average. Unlike busy cores, that does not depend on other work on the machine."""
    return usage.runnable_s / usage.wall_s


def shared_uses(usage: Usage, config: CheckoutConfig) -> list[str]:
    """What it used that a second copy of it would share. In the sandbox, each copy's writes are its own."""
    private = executor_for(config.sandbox).mounts and not any(each.kind == "write" for each in config.allow)
    return [each for each in usage.touched if not (private and each == "file")]


def without_neighbours(samples: dict[Side, Sample], exponent: int) -> dict[Side, Sample]:
    """On a crowded machine, the clock mostly shows how long each side of a pair in turn stood in line for a core.

    That time is taken out where both sides are one core's work. Their own waiting stays in.
    """
    usages = {side: each.usage for side, each in samples.items()}
    if any(
        threads(each) > _ONE_THREAD or each.waiting_s > _MOST_WAITING * each.wall_s
        for each in usages.values()
    ):
        return samples
    factors = {side: each.wall_s / max(each.cpu_s + each.waiting_s, 1e-6) for side, each in usages.items()}
    if max(factors.values()) < _CROWDED:
        return samples
    return {side: unshared(samples[side], factor, exponent) for side, factor in factors.items()}


def unshared(sample: Sample, factor: float, exponent: int) -> Sample:
    """As it would have been with the core to itself. `exponent` is that of `Sharing`."""
    if not (sample.score and exponent):
        return sample
    return replace(
        sample,
        score=replace(sample.score, value=sample.score.value / factor**exponent),
        benchmarks={name: _unshared(each, factor) for name, each in sample.benchmarks.items()},
    )


def saves_cpu(pairs: Sequence[tuple[Sample, Sample]], scale: GainScale) -> bool:
    """Whether the CPU meter shows a gain that other work on the machine may be hiding from a printed time."""
    savings = [1 - new.usage.cpu_s / max(old.usage.cpu_s, 1e-6) for old, new in pairs]
    gains = [scale.gain(score_of(old), score_of(new)) for old, new in pairs]
    if not savings or median(savings) < _CLEAR_SAVING:
        return False
    # The saving may lie outside the part that is timed, and then the scores will not lean its way for long.
    return len(gains) < _PAIRS_ON_TRUST or fmean(gains) > 0


def _unshared(benchmark: Benchmark, factor: float) -> Benchmark:
    if not is_speed(benchmark.unit):
        return benchmark
    return replace(benchmark, value=benchmark.value * factor ** (-1 if benchmark.goal == "lower" else 1))
