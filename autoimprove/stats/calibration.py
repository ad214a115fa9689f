"""Measuring the baseline against itself, to learn how noisy the score is and what a run costs."""

import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean, median

from autoimprove.spec.goal import Goal
from autoimprove.stats.criteria import most_runs
from autoimprove.stats.estimators import (
    constant,
    robust_mean,
    robust_scale,
    standard_deviation,
    t_critical,
)
from autoimprove.stats.evidence import Measure, Noise, Pair
from autoimprove.stats.scale import SLOW_S, GainScale, fresh_seed, run_pair, scores_of
from autoimprove.stats.sequential import detectable
from autoimprove.text import number

_BUDGET_S = 60.0
_MOST_PAIRS = 12
# How often two checkouts that do not differ are said to, in each direction.
_BIAS_RISK = 0.0005
_LARGE_PCT = 5.0


@dataclass(frozen=True)
class Calibration:
    score: float
    noise: Noise
    pairs: tuple[Pair, ...]


def calibrate(
    measure: Measure,
    *,
    goal: Goal,
    max_runs: int | None,
    timed: bool,
    clock: Callable[[], float],
    rng: random.Random,
) -> Calibration:
    """Both sides of `measure` are the baseline, in two checkouts that have each had a warm-up run."""
    started = clock()
    if max_runs == 1:
        seed = fresh_seed(rng)
        score = measure("candidate", seed)
        unknown = Noise(exact=False, relative=score > 0, scale=0.0, run_s=clock() - started, pairs=0)
        return Calibration(score, unknown, (Pair(seed, None, score),))

    pairs = [run_pair(measure, rng), run_pair(measure, rng)]
    exact = not timed and constant(scores_of(pairs))
    while not exact and len(pairs) < _pairs_to_run((clock() - started) / (2 * len(pairs))):
        pairs.append(run_pair(measure, rng))
    run_s = (clock() - started) / (2 * len(pairs))

    scores = scores_of(pairs)
    score = robust_mean(scores)
    # A score that comes near 0 will soon cross it, and ratios there are wild.
    gain_scale = GainScale(goal, relative=min(scores) > 0 and (timed or min(scores) > score / 4))
    gains = gain_scale.gains(pairs)
    scale, spread = robust_scale(gains), _spread([gain_scale.oriented(each) for each in scores])
    size = 1.0 if gain_scale.relative else abs(score)
    noise = Noise(
        exact=exact,
        relative=gain_scale.relative,
        scale=scale,
        run_s=run_s,
        spread_pct=100 * spread / size if size else None,
        detectable_pct=gain_scale.percent(scale * detectable(most_runs(run_s, max_runs)), score),
        spread=spread,
        pairs=len(pairs),
        bias=_bias(gains),
    )
    return Calibration(score, noise, tuple(pairs))


def likely_runs(noise: Noise, max_runs: int | None) -> float:
    """The runs of both sides together that a typical verdict takes. Most candidates lose or change little."""
    if max_runs == 1:
        return 1.0
    if noise.exact:
        return 1.3
    return min(3.5 if noise.run_s >= SLOW_S else 9.0, 1.5 * most_runs(noise.run_s, max_runs))


def advice(score: float, noise: Noise, *, goal: Goal) -> list[str]:
    """What the user can do about noise that is large, or about checkouts that differ."""
    notes = []
    gain_scale = GainScale(goal, noise.relative)
    if noise.bias:
        percent = gain_scale.percent(noise.bias, score)
        size = number(noise.bias) if percent is None else f"{percent:.2g}%"
        notes.append(
            f"The same code scores {size} apart in two checkouts, so a gain has to exceed that. "
            "Look for a cache, a build product or a path that `run` depends on, and rebuild it in `setup:`."
        )
    if (noise.detectable_pct or 0) > _LARGE_PCT:
        notes.append(
            f"The score is noisy: gains under about {noise.detectable_pct:.0f}% will often be missed. "
            "Close other programs, have `run` print the median of several repeats, or score a count "
            "(instructions, allocations, bytes) in place of a time."
        )
        if noise.run_s < 0.1:
            notes.append(
                "A run is over in under a tenth of a second. If the score is a time, start-up may drown "
                "it: give each run about a second of work."
            )
    elif not noise.scale and (noise.spread_pct or 0) > _LARGE_PCT:
        notes.append(
            f"The score varies by {noise.spread_pct:.0f}% with AUTOIMPROVE_SEED. That cancels out, unless "
            "an edit changes how random numbers are drawn: then only a large gain will show. "
            "Score more cases in each run."
        )
    return notes


def _pairs_to_run(run_s: float) -> int:
    fewest = 3 if run_s >= 4 * SLOW_S else 4 if run_s >= SLOW_S else 5
    return max(fewest, int(_BUDGET_S / max(2 * run_s, _BUDGET_S / _MOST_PAIRS)))


def _spread(scores: Sequence[float]) -> float:
    if len(scores) < 2 * 5:
        return standard_deviation(scores)
    centre = median(scores)
    return 0.0 if constant(scores) else robust_scale([score - centre for score in scores])


def _bias(gains: Sequence[float]) -> float:
    mean, error = abs(fmean(gains)), standard_deviation(gains) / math.sqrt(len(gains))
    return mean if mean > t_critical(_BIAS_RISK, len(gains) - 1) * error else 0.0
