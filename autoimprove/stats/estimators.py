"""The few estimators that verdicts need and the standard library lacks."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from statistics import NormalDist, fmean, median

_MEDIAN_ABSOLUTE_NORMAL = NormalDist().inv_cdf(0.75)
# Deviations are capped at this many scales, which leaves this share of a normal variance.
_CAP, _VARIANCE_LEFT = 2.0, 0.9205
# With fewer values than this, an outlier cannot be told from the spread.
_ENOUGH_TO_TRIM = 8
# Student's distribution hardly changes beyond this.
_MOST_DEGREES = 200


def same(one: float, other: float) -> bool:
    """Equal but for floating-point rounding."""
    return math.isclose(one, other, rel_tol=1e-13)


def constant(values: Iterable[float]) -> bool:
    listed = list(values)
    return all(same(value, listed[0]) for value in listed)


def averages(
    runs: Iterable[Mapping[str, float]], average: Callable[[list[float]], float] = fmean
) -> dict[str, float]:
    """By name, over the runs that have it."""
    values: dict[str, list[float]] = defaultdict(list)
    for each in runs:
        for name, value in each.items():
            values[name].append(value)
    return {name: average(each) for name, each in values.items()}


def deviations(values: Sequence[float]) -> list[float]:
    """Distances from the mean, widened to undo the mean's pull towards the values."""
    if len(values) < 2:
        return []
    if constant(values):
        return [0.0] * len(values)
    mean, widen = fmean(values), math.sqrt(len(values) / (len(values) - 1))
    return [(value - mean) * widen for value in values]


def root_mean_square(values: Sequence[float]) -> float:
    return math.hypot(*values) / math.sqrt(len(values)) if values else 0.0


def standard_deviation(values: Sequence[float]) -> float:
    """The sample standard deviation, and 0 for fewer than two values."""
    return root_mean_square(deviations(values))


def robust_scale(errors: Sequence[float]) -> float:
    """The standard deviation of errors around 0, unmoved by a few outliers.

    Coarse scores tie more often than not, so that their median error is 0: there every error counts.
    """
    sizes = [abs(error) for error in errors]
    if len(sizes) < _ENOUGH_TO_TRIM or not (typical := median(sizes)):
        return root_mean_square(sizes)
    cap = _CAP * typical / _MEDIAN_ABSOLUTE_NORMAL
    return root_mean_square([min(size, cap) for size in sizes]) / math.sqrt(_VARIANCE_LEFT)


def robust_mean(values: Sequence[float]) -> float:
    """The Hodges-Lehmann estimate: nearly as precise as the mean, and unmoved by a few outliers."""
    return median(one / 2 + other / 2 for index, one in enumerate(values) for other in values[index:])


def trimmed_interval(values: Sequence[float], share: float, level: float = 0.95) -> tuple[float, float]:
    """The mean without `share` of the values at each end, and the half-width of its interval."""
    ordered, cut = sorted(values), int(share * len(values))
    middle = ordered[cut : len(ordered) - cut]
    if constant(middle):  # Among ties, the ends are all that there is to learn from.
        middle, cut = ordered, 0
    winsorized = [middle[0]] * cut + middle + [middle[-1]] * cut
    degrees = len(middle) - 1
    error = standard_deviation(winsorized) * math.sqrt((len(ordered) - 1) / (len(middle) * degrees))
    return fmean(middle), t_critical((1 - level) / 2, degrees) * error


def t_tail(value: float, degrees: int) -> float:
    """The chance that Student's t exceeds `value`, by the finite series for whole degrees of freedom."""
    angle = math.atan(value / math.sqrt(degrees))
    odd, cosine = degrees % 2, math.cos(angle)
    term, total = cosine if odd else 1.0, 0.0
    for power in range(odd, degrees - 1, 2):
        total += term
        term *= cosine * cosine * (power + 1) / (power + 2)
    series = math.sin(angle) * total
    return (1 - (2 / math.pi * (angle + series) if odd else series)) / 2


def t_critical(tail: float, degrees: int) -> float:
    """The value that Student's t exceeds with the chance `tail`, which is under a half."""
    return _t_critical(tail, min(degrees, _MOST_DEGREES))


@cache
def _t_critical(tail: float, degrees: int) -> float:
    low, high = 0.0, math.pi / 2  # Bisecting the angle reaches any value, however large.
    for _ in range(50):
        middle = (low + high) / 2
        low, high = (middle, high) if t_tail(math.tan(middle), degrees) > tail else (low, middle)
    return math.tan(low)
