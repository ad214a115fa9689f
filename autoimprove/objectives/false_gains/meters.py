"""A printed time that fell has to fall on our own meters too. If not, the work was moved or the clock changed."""

import math
import random
from collections.abc import Callable, Sequence
from functools import partial
from statistics import StatisticsError, correlation, fmean, median

from autoimprove.execute.completed import Usage
from autoimprove.journal.setup import Setup
from autoimprove.measure.sample import Sample, score_of
from autoimprove.objectives.sampling import Sampler
from autoimprove.spec.conversion import SECONDS
from autoimprove.stats.estimators import standard_deviation, trimmed_interval
from autoimprove.stats.scale import run_pair
from autoimprove.text import duration

# Below this share of the command's own time, the printed time may be one call of a harness that runs for a
# fixed time, and uses the same CPU however fast the code is.
_LEAST_SHARE, _MOST_SHARE = 0.3, 1.05
# The meters have to show this much of the printed saving.
_SHOWN = 0.5
_FEWEST_PAIRS, _MOST_PAIRS, _BUDGET_S = 4, 20, 120.0
_LEVEL, _TRIM = 0.98, 0.1
# Seconds in one unit of a number that is printed without a unit.
_BARE_UNITS = (1.0, 1e-3, 1e-6, 1e-9)
_FOLLOWS_THE_CLOCK, _RUNS_TO_CORRELATE = 0.8, 6


def missing_saving(sampler: Sampler, run_s: float, rng: random.Random) -> str | None:
    """How the meters contradict the printed gain, if they clearly do. More pairs are run while that is open."""
    printed_s = _real_time(sampler)
    while printed_s and (pairs := sampler.sample_pairs()):
        printed = [printed_s(old) - printed_s(new) for old, new in pairs]
        savings = [[meter(old.usage) - meter(new.usage) for old, new in pairs] for meter in (busy_s, _cpu_s)]
        surpluses = [
            [saved - _SHOWN * claimed for saved, claimed in zip(each, printed, strict=True)]
            for each in savings
        ]
        if median(printed) <= 0 or any(min(each) >= 0 for each in surpluses):
            return None
        if len(pairs) >= _FEWEST_PAIRS:
            intervals = [trimmed_interval(each, _TRIM, _LEVEL) for each in surpluses]
            if all(middle + reach < 0 for middle, reach in intervals):
                saved = max(0.0, *map(fmean, savings))
                return (
                    f"the printed time fell by {duration(median(printed))}, but the whole command's by "
                    f"{duration(saved)}: the work was only moved out of the timed part, or the clock was changed"
                )
            shown = any(middle > reach / 3 for middle, reach in intervals)
            if shown or len(pairs) >= min(_MOST_PAIRS, _BUDGET_S / max(2 * run_s, 1e-3)):
                return None
        run_pair(sampler, rng)
    return None


def _real_time(sampler: Sampler) -> Callable[[Sample], float] | None:
    """How to read the printed seconds, if the score is a time that takes up much of the command's own."""
    samples, setup = sampler.best_samples, sampler.checkouts.setup
    if not samples or not all(each.score and each.score.value > 0 for each in samples):
        return None
    if (unit := setup.score.unit) in SECONDS:
        units: Sequence[float] = [float(SECONDS[unit or ""])]
    elif unit is None and (setup.sharing or _follows_the_clock(samples)):
        units = _BARE_UNITS
    else:
        return None
    stretched = sampler.method.pairing == "in-turn" and _stretches(samples, setup)
    for unit_s in units:
        printed_s = partial(_printed_s, unit_s=unit_s, stretched=stretched)
        if _LEAST_SHARE <= median(printed_s(each) / busy_s(each.usage) for each in samples) <= _MOST_SHARE:
            return printed_s
    return None


def _stretches(samples: Sequence[Sample], setup: Setup) -> bool:
    """Whether a busy machine lengthens the printed time. CPU time is far steadier as it is than with that taken out."""
    if setup.sharing:
        return setup.sharing.exponent != 0
    as_printed, corrected = (
        standard_deviation([math.log(_printed_s(each, 1.0, stretched)) for each in samples])
        for stretched in (False, True)
    )
    return as_printed >= corrected / 2


def _follows_the_clock(samples: Sequence[Sample]) -> bool:
    try:
        walls = [each.usage.wall_s for each in samples]
        return (
            len(samples) >= _RUNS_TO_CORRELATE
            and correlation(list(map(score_of, samples)), walls) > _FOLLOWS_THE_CLOCK
        )
    except StatisticsError:
        return False


def _printed_s(sample: Sample, unit_s: float, stretched: bool) -> float:
    """Of a suite, all its times together. What a busy machine added is taken out, as it is from the meters."""
    times = [
        each.value * float(SECONDS[each.unit]) for each in sample.benchmarks.values() if each.unit in SECONDS
    ]
    printed, usage = sum(times) or score_of(sample) * unit_s, sample.usage
    return printed * busy_s(usage) / usage.wall_s if stretched else printed


def busy_s(usage: Usage) -> float:
    """The wall time, less what it spent queuing for a core."""
    wanted = usage.runnable_s + usage.waiting_s
    share = min(1.0, (usage.cpu_s + usage.waiting_s) / wanted) if usage.runnable_s else 1.0
    return max(usage.wall_s * share, 1e-6)


def _cpu_s(usage: Usage) -> float:
    return usage.cpu_s
