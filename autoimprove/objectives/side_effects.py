"""Telling a move in time, memory or a metric from its noise, by the pairs of the verification."""

import math
from collections.abc import Mapping, Sequence
from statistics import median

from autoimprove.measure.sample import Sample
from autoimprove.objectives.false_gains.meters import busy_s
from autoimprove.objectives.movement import LARGE, RESOURCES, WALL, figures_of
from autoimprove.stats.estimators import constant, same, trimmed_interval
from autoimprove.stats.scale import GainScale

# Several figures are looked at in each run, so each needs more than the usual 95%.
_LEVEL, _TRIM = 0.99, 0.1
# A move in a resource is not worth a line below this share of its least growth.
_JITTER = 0.1

Figures = Mapping[str, float]


def paired_figures(sample: Sample) -> Figures:
    """The wall time is without its wait for a core, which is the machine's doing."""
    return figures_of(sample.resources, sample.metrics) | {WALL: busy_s(sample.usage)}


def beyond_noise(pairs: Sequence[tuple[Figures, Figures]]) -> dict[str, list[float]]:
    """From pairs of the baseline's figures and the best's: those that clearly differ, as [before, after]."""
    moved = {}
    for name in pairs[0][0] if pairs else ():
        values = [(old[name], new[name]) for old, new in pairs if name in old and name in new]
        if len(values) > 1 and (ends := _clear_move(name, values)):
            moved[name] = ends
    return moved


def _clear_move(name: str, values: Sequence[tuple[float, float]]) -> list[float] | None:
    olds, news = zip(*values, strict=True)
    if name not in RESOURCES and constant(olds) and constant(news):
        return None if same(olds[0], news[0]) else [olds[0], news[0]]
    scale = GainScale("higher", relative=min(*olds, *news) > 0)
    steps = [scale.gain(old, new) for old, new in values]
    step, reach = trimmed_interval(steps, _TRIM, _LEVEL)
    # Two pairs have no useful interval, but can agree on a large move.
    large = scale.relative and (min(steps) >= math.log(LARGE) or max(steps) <= -math.log(LARGE))
    before = median(olds)
    after = scale.moved(before, step)
    size, least = abs(after - before), RESOURCES[name][1] if name in RESOURCES else 0.0
    if not ((abs(step) > reach and size > _JITTER * least) or (large and size > least)):
        return None
    return [float(f"{each:.3g}") if name in RESOURCES else each for each in (before, after)]
