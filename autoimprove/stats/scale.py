"""Turning scores into gains, where positive is better whatever the goal."""

import math
import random
from collections.abc import Iterable
from dataclasses import dataclass

from autoimprove.spec.goal import Goal
from autoimprove.stats.estimators import same
from autoimprove.stats.evidence import Measure, Pair

# A run this long is too costly to repeat a dozen times for one verdict.
SLOW_S = 30.0


@dataclass(frozen=True)
class GainScale:
    """Measures gains as log ratios if `relative`, which needs positive scores, and else as differences."""

    goal: Goal
    relative: bool

    def oriented(self, score: float) -> float:
        """The score, or its logarithm, with the sign that makes higher better."""
        value = math.log(score) if self.relative else score
        return -value if self.goal == "lower" else value

    def gain(self, before: float, after: float) -> float:
        if same(before, after):
            return 0.0
        if self.relative and min(before, after) <= 0:
            # No ratio exists, but the side that won is known: count it as a very large one.
            return math.copysign(10.0, GainScale(self.goal, relative=False).gain(before, after))
        return self.oriented(after) - self.oriented(before)

    def gains(self, pairs: Iterable[Pair]) -> list[float]:
        return [self.gain(pair.best, pair.candidate) for pair in pairs if pair.best is not None]

    def moved(self, score: float, gain: float) -> float:
        """The score that is better than `score` by `gain`."""
        step = -gain if self.goal == "lower" else gain
        return score * math.exp(min(step, 700.0)) if self.relative else score + step

    def percent(self, gain: float, score: float) -> float | None:
        """A gain in percent of the size of the score that it starts from."""
        return percent_better(self.goal, score, self.moved(score, gain))


def percent_better(goal: Goal, before: float, after: float) -> float | None:
    if not before:
        return None
    return 100 * (before - after if goal == "lower" else after - before) / abs(before)


def scores_of(pairs: Iterable[Pair]) -> list[float]:
    return [score for pair in pairs for score in (pair.best, pair.candidate) if score is not None]


def fresh_seed(rng: random.Random) -> int:
    return rng.randrange(2**31)


def run_pair(measure: Measure, rng: random.Random) -> Pair:
    """Both sides with one fresh seed. A coin picks the order, so that no drift can favour either."""
    seed = fresh_seed(rng)
    return measure.pair("best" if rng.random() < 0.5 else "candidate", seed)
