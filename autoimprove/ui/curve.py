"""The score curve as geometry, for whichever view draws it."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from autoimprove.journal.experiment import Experiment
from autoimprove.journal.state import RunState
from autoimprove.objectives.choose import objective_of

# Beyond this ratio, later gains would be invisible on a linear axis.
_LOG_RATIO = 20


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    log: bool = False

    @classmethod
    def around(cls, values: list[float]) -> "Axis":
        low, high = min(values), max(values)
        if low > 0 and high / low > _LOG_RATIO:
            return cls(low / 1.25, high * 1.25, log=True)
        margin = (high - low) * 0.07 or abs(high) * 0.05 or 1.0
        return cls(low - margin, high + margin)

    def holds(self, value: float) -> bool:
        return self.low <= value <= self.high

    def height(self, value: float) -> float:
        """From 0 at the bottom to 1 at the top. Values off the axis are pinned to its ends."""
        value = min(self.high, max(self.low, value))
        if self.log:
            return math.log(value / self.low) / math.log(self.high / self.low)
        return (value - self.low) / (self.high - self.low)

    def ticks(self) -> list[float]:
        if not self.log:
            return round_ticks(self.low, self.high)
        powers = range(math.floor(math.log10(self.low)), math.ceil(math.log10(self.high)) + 1)
        leads = (1, 3) if len(powers) < 6 else (1,)
        values = [lead * 10.0**power for power in powers[:: 1 + len(powers) // 9] for lead in leads]
        return [value for value in values if self.holds(value)]


class Point(NamedTuple):
    # In the order of verdicts, from 1. The baseline has place 0.
    place: int
    experiment: Experiment
    level: float | None


class Curve(NamedTuple):
    axis: Axis
    points: list[Point]
    # The places where the best changed, and to what.
    best: list[tuple[int, float]]
    # The noise of one point as a fraction of the score; 0 for an exact metric.
    spread: float
    caption: str


def curve(state: RunState) -> Curve | None:
    if not objective_of(state).scored:
        return None
    levels = state.levels
    points = [Point(place, each, levels.get(each.id)) for place, each in enumerate(state.current, 1)]
    best = [(place, level) for place, each, level in points if each.kept and level is not None]
    if state.baseline_score is not None:
        best.insert(0, (0, state.baseline_score))
    if not best:
        return None
    noise = state.noise
    spread = (noise.spread_pct or 0.0) / 100 if noise and not noise.exact else 0.0
    if noise and state.pairing == "together":  # The points are paired gains, far steadier than single runs.
        spread = min(spread, noise.scale)
    always = [score * (1 + side * spread) for _, score in best for side in (-1, 1)]
    axis = Axis.around(always + _near(list(levels.values()), always))
    notes = (f"{state.goal} is better", axis.log and "log scale", state.paired and "drift removed")
    return Curve(axis, points, best, spread, ", ".join(note for note in notes if note))


def round_ticks(low: float, high: float, most: int = 6) -> list[float]:
    rough = (high - low) / most
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(lead * power for lead in (1, 2, 5, 10, 20) if lead * power >= rough)
    return [index * step for index in range(math.ceil(low / step), math.floor(high / step) + 1)]


def _near(scores: list[float], always: list[float]) -> list[float]:
    """The scores worth room on the axis: one disaster must not flatten the gains."""
    low, high = min(always), max(always)
    distances = sorted(max(low - score, score - high, 0.0) for score in scores)
    typical = distances[(len(distances) - 1) // 2] if distances else 0.0
    reach = max(high - low, 3 * typical)
    return [score for score in scores if low - reach <= score <= high + reach]


def axis_labels(values: list[float]) -> list[str]:
    """The fewest digits, from five on, that tell the values apart."""
    for digits in range(5, 16):
        labels = [_label(value, digits) for value in values]
        if len(set(labels)) == len(set(values)):
            break
    return labels


def _label(value: float, digits: int) -> str:
    rounded = float(f"{value:.{digits}g}")
    return f"{rounded:.0f}" if 1e4 <= abs(rounded) < 1e9 and digits < 10 else f"{rounded:.{digits}g}"
