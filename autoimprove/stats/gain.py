"""The headline gain and its 95% interval, from fresh runs that had no part in choosing the winner."""

import random
from collections.abc import Callable, Sequence

from autoimprove.spec.goal import Goal
from autoimprove.stats.criteria import full_margin
from autoimprove.stats.estimators import constant, deviations, robust_scale, trimmed_interval
from autoimprove.stats.evidence import Gain, Measure, Noise, Pair
from autoimprove.stats.scale import SLOW_S, GainScale, percent_better, run_pair, scores_of

_BUDGET_S = 180.0
_MOST_PAIRS = 100
# The share of pairs left out at each end, so that a few spikes do not widen the interval.
_TRIM = 0.1
# Sampling ends early once the gain is this many half-widths from 0.
_CLEAR = 2.5
# Stopping early favours samples that happen to agree. Asking for more than 95% makes up for it.
_LEVEL = 0.965


def measure_gain(
    measure: Measure,
    *,
    goal: Goal,
    noise: Noise,
    rng: random.Random,
    allow_equal: bool = False,
    clock: Callable[[], float] | None = None,
    most_pairs: int = _MOST_PAIRS,
) -> Gain:
    """How much better "candidate" is than "best".

    `noise` is only a hint, since a holdout command has its own: the interval rests on these runs alone,
    and with a `clock` so does their number.
    """
    started = clock() if clock else 0.0
    pairs = [run_pair(measure, rng), run_pair(measure, rng)]
    if noise.exact and _repeat(pairs):
        return summarise(goal, pairs, allow_equal)
    run_s = (clock() - started) / (2 * len(pairs)) if clock else noise.run_s
    for wanted in (each for each in _looks(run_s) if each <= most_pairs):
        while len(pairs) < wanted:
            pairs.append(run_pair(measure, rng))
        gain, half_width = trimmed_interval(_gain_scale(goal, pairs).gains(pairs), _TRIM, _LEVEL)
        if abs(gain) >= _CLEAR * half_width:
            break
    if half_width / 2 < gain <= half_width:  # A real gain should not fail for want of a few runs.
        pairs += [run_pair(measure, rng) for _ in range(len(pairs) // 2)]
    return summarise(goal, pairs, allow_equal)


def checked_in_turn(together: Gain, in_turn: Gain) -> Gain:
    """The figure from sharing a core stands only where the clock is less precise, and does not contradict it."""
    if (
        together.low_pct is None
        or together.high_pct is None
        or in_turn.low_pct is None
        or in_turn.high_pct is None
    ):
        return in_turn
    overlap = together.low_pct <= in_turn.high_pct and in_turn.low_pct <= together.high_pct
    sharper = together.high_pct - together.low_pct < in_turn.high_pct - in_turn.low_pct
    return together if overlap and sharper else in_turn


def _looks(run_s: float) -> list[int]:
    """The numbers of pairs at which sampling may end."""
    if run_s >= SLOW_S:
        return [4, 6, 8] if run_s >= 4 * SLOW_S else [5, 8, 12]
    most = max(24, int(_BUDGET_S / max(2 * run_s, _BUDGET_S / _MOST_PAIRS)))
    return [*(pairs for pairs in (10, 20, 40) if pairs < most), most]


def _sides(pairs: Sequence[Pair]) -> tuple[list[float], list[float]]:
    return [pair.best for pair in pairs if pair.best is not None], [pair.candidate for pair in pairs]


def _repeat(pairs: Sequence[Pair]) -> bool:
    return all(constant(side) for side in _sides(pairs))


def _gain_scale(goal: Goal, pairs: Sequence[Pair]) -> GainScale:
    return GainScale(goal, relative=min(scores_of(pairs)) > 0)


def _percentages(
    goal: Goal, before: float, afters: tuple[float, float, float], doubt: float
) -> tuple[float, float, float] | tuple[None, None, None]:
    """The gain and its two bounds. There are none where `before`, give or take `doubt`, may be 0."""
    size = abs(before)
    if size <= doubt:
        return None, None, None
    gain, low, high = (percent_better(goal, before, after) or 0.0 for after in afters)
    factors = (size / (size + doubt), size / (size - doubt))
    return gain, min(low * factor for factor in factors), max(high * factor for factor in factors)


def summarise(goal: Goal, pairs: Sequence[Pair], allow_equal: bool) -> Gain:
    gain_scale, (befores, afters) = _gain_scale(goal, pairs), _sides(pairs)
    gains = gain_scale.gains(pairs)
    gain, half_width = trimmed_interval(gains, _TRIM, _LEVEL)
    before, doubt = (befores[0], 0.0) if constant(befores) else trimmed_interval(befores, _TRIM)
    after = afters[0] if _repeat(pairs) else gain_scale.moved(before, gain)
    low, high = (gain_scale.moved(after, step) for step in (-half_width, half_width))
    margin = full_margin(robust_scale(deviations(gains)), len(pairs), gain_scale.relative)
    # A difference is a percentage of the starting score, which has an interval of its own.
    gain_pct, low_pct, high_pct = _percentages(
        goal, before, (after, low, high), 0.0 if gain_scale.relative else doubt
    )
    return Gain(
        gain_pct=gain_pct,
        low_pct=low_pct,
        high_pct=high_pct,
        holds=gain + half_width >= -margin if allow_equal else gain - half_width > 0,
        before=before,
        after=after,
        pairs=len(pairs),
    )
