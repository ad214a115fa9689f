"""Cases as samples: whether a change helps on cases in general, and not just on these by luck."""

import hashlib
import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import product
from statistics import NormalDist, fmean

from autoimprove.spec.goal import Goal
from autoimprove.stats.estimators import constant, root_mean_square, same, standard_deviation, t_critical
from autoimprove.stats.evidence import Gain

# The largest share of changes that only reshuffle the cases that may be kept. Six fixed and none broken just passes.
RISK = 0.016
FEWEST_FIXED = 6
_MOST_ENUMERATED = 14
# A holdout of fewer cases is left whole for the final figure.
FEWEST_TO_SPLIT = 10

Values = Mapping[str, float]


def completed(values: Values, ids: Iterable[str], worst: float, goal: Goal) -> dict[str, float]:
    """The values of exactly these cases. One that is missing gets the worst value known."""
    worst = (min if goal == "higher" else max)([worst, *values.values()])
    return {name: values.get(name, worst) for name in ids}


def worst_of(values: Collection[float], goal: Goal) -> float:
    """Marks between 0 and 1 can always fall to the end of that range."""
    ends = (0.0, 1.0) if all(0 <= value <= 1 for value in values) else ()
    return (min if goal == "higher" else max)([*values, *ends])


def short_of_the_best(values: Values, goal: Goal) -> list[str]:
    """The cases that have room to improve, worst first."""
    sign = 1 if goal == "higher" else -1
    best = worst_of(values.values(), "lower" if goal == "higher" else "higher")
    return sorted(
        (name for name in values if not same(values[name], best)), key=lambda name: sign * values[name]
    )


def gains_by_case(before: Values, after: Values, goal: Goal) -> dict[str, float]:
    """For each case of `before`. Positive is better."""
    after, sign = (
        completed(after, before, worst_of(before.values(), goal), goal),
        1 if goal == "higher" else -1,
    )
    return {
        name: 0.0 if same(old, after[name]) else sign * (after[name] - old) for name, old in before.items()
    }


def luck(gains: Iterable[float]) -> float:
    """The chance of so large a sum if each case were as likely to lose as to gain: a sign-flip test."""
    moved = [gain for gain in gains if gain]
    sizes, total = [abs(gain) for gain in moved], sum(moved)
    if constant(sizes) and len(moved) <= 1000:
        wins = sum(gain > 0 for gain in moved)
        return float(
            sum(math.comb(len(moved), each) for each in range(wins, len(moved) + 1)) / 2 ** len(moved)
        )
    if len(moved) <= _MOST_ENUMERATED:
        sums = map(sum, product(*((size, -size) for size in sizes)))
        return fmean(each >= total - 1e-9 * max(sizes) for each in sums)
    return 1 - NormalDist().cdf((total - min(sizes)) / math.hypot(*sizes))


def is_near_miss(gains: Collection[float]) -> bool:
    """A gain too small to prove, with few losses. Joining lucky reshuffles would only add their luck up."""
    won, lost = sum(gain for gain in gains if gain > 0), -sum(gain for gain in gains if gain < 0)
    return won > 0 and lost <= won / 3


def standard_error(gains: Sequence[float], unit: float) -> float:
    """Of the mean gain, with one more case that moves. Without it, few or no movers would look like certainty."""
    size = root_mean_square([gain for gain in gains if gain]) or unit
    return math.sqrt((standard_deviation(gains) ** 2 + size**2 / len(gains)) / len(gains))


def gain_over_cases(before: Values, after: Values, goal: Goal, *, allow_equal: bool = False) -> Gain:
    """The gain in the cases' mean, with a 95% interval for what it would be on other cases of their kind."""
    olds, gains = list(before.values()), list(gains_by_case(before, after, goal).values())
    old, gain, count = fmean(olds), fmean(gains), len(gains)
    error = standard_error(gains, (max(olds) - min(olds)) or abs(old) or 1.0)
    critical = t_critical(0.025, max(1, count - 1))
    holds = gain + critical * error >= 0 if allow_equal else gain - critical * error > 0
    new = old + (gain if goal == "higher" else -gain)
    if not old:
        return Gain(None, None, None, holds, old, new)
    # Fieller's interval, since the starting mean is uncertain too. It has no ends if that mean may be 0.
    sign = math.copysign(1, old)
    covariance = (
        sign
        * sum((a - old) * (b - gain) for a, b in zip(olds, gains, strict=True))
        / max(1, count - 1)
        / count
    )
    square = old**2 - critical**2 * standard_deviation(olds) ** 2 / count
    middle, last = abs(old) * gain - critical**2 * covariance, gain**2 - (critical * error) ** 2
    if square > old**2 / 4:
        reach = math.sqrt(max(0.0, middle**2 - square * last))
        low, high = (middle - reach) / square, (middle + reach) / square
    else:
        low, high = (gain - critical * error) / abs(old), (gain + critical * error) / abs(old)
    return Gain(100 * gain / abs(old), 100 * low, 100 * high, holds, old, new)


def split_holdout(ids: Iterable[str]) -> tuple[list[str], list[str]]:
    """The cases that verdicts may use, and those that only the final figure sees."""
    shuffled = sorted(ids, key=lambda name: hashlib.sha256(name.encode(errors="replace")).digest())
    half = len(shuffled) // 2 if len(shuffled) >= FEWEST_TO_SPLIT else 0
    return shuffled[:half], shuffled[half:]


def does_not_carry_over(visible: Sequence[float], hidden: Sequence[float]) -> bool:
    """Whether the hidden cases gain next to nothing, and less than the visible ones beyond chance."""
    if not hidden:
        return False
    error = standard_error(hidden, root_mean_square([gain for gain in visible if gain]))
    return fmean(hidden) < fmean(visible) / 4 and fmean(visible) - fmean(hidden) > 1.3 * error


def detectable_share(cases: int) -> float:
    """The share of cases that a change has to fix to be kept four times in five, if it breaks one in a hundred."""
    broken, reach = 0.01, NormalDist().inv_cdf(1 - RISK) + NormalDist().inv_cdf(0.8)
    net = (reach**2 + math.sqrt(reach**4 + 8 * cases * reach**2 * broken)) / (2 * cases)
    return min(1.0, net + broken)
