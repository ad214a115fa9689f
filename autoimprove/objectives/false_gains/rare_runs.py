"""Rare bad runs. The keep rule and the final gain go by the typical run, but a user pays for the mean."""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, median

from autoimprove.spec.goal import Goal
from autoimprove.stats.cases import luck
from autoimprove.stats.estimators import standard_deviation, t_critical
from autoimprove.stats.evidence import Gain, Measure, Pair, Side
from autoimprove.stats.scale import percent_better, run_pair, scores_of

_BUDGET_S, _FEWEST_MORE, _MOST_MORE = 180.0, 6, 200
# A pair is an outlier beyond this many robust standard deviations, if it also undoes two typical gains.
_DEVIATIONS, _MAD_TO_DEVIATION = 5.0, 1.4826
# How often a machine whose spikes hit either side alike may be taken for a candidate that has its own.
_RISK = 0.004
# So many outliers count even at worse odds, if the best has had none in all the pairs that can be afforded.
_FEWEST_UNMATCHED = 3
_REPLAYS: tuple[Side, ...] = ("best", "candidate", "best")


@dataclass(frozen=True)
class RareRuns:
    """The gain in the mean, and how many of the pairs spoil it."""

    gain: Gain
    bad: int
    # Of the worst of them.
    seed: int

    @property
    def text(self) -> str:
        return f"{self.bad} of its {self.gain.pairs} runs went far worse than the rest"


def rare_bad_runs(
    measure: Measure, pairs: Sequence[Pair], goal: Goal, run_s: float, rng: random.Random
) -> RareRuns | None:
    """None if the typical gain stands. More pairs are run only after an outlier that takes half of it away."""
    spread = _Spread(goal, [pair for pair in pairs if pair.best is not None])
    if len(spread.pairs) < 3 or not spread.spoilt:
        return None
    # An outlier that comes back with its seed lies in the input, and cannot be the machine's doing.
    worst = min(spread.pairs, key=spread.saving)
    recurs = all(spread.is_bad(measure.pair(first, worst.seed)) for first in _REPLAYS)
    for _ in range(max(_FEWEST_MORE, int(_BUDGET_S / max(2 * run_s, _BUDGET_S / _MOST_MORE)))):
        spread = _Spread(goal, [*spread.pairs, run_pair(measure, rng)])
        if not spread.spoilt:
            return None
        if spread.luck <= _RISK or (recurs and spread.bad >= _FEWEST_UNMATCHED):
            break
    else:
        if not (recurs or (spread.bad >= _FEWEST_UNMATCHED and not spread.lucky)):
            return None
    return RareRuns(spread.mean_gain(), spread.bad, worst.seed)


class _Spread:
    """What the candidate saved in each pair. A rate counts by its inverse, which is what its user waits for."""

    def __init__(self, goal: Goal, pairs: Sequence[Pair]) -> None:
        self.goal, self.pairs = goal, pairs
        self._inverse = goal == "higher" and min(scores_of(pairs), default=0.0) > 0
        self._savings = [self.saving(pair) for pair in pairs] or [0.0]
        self._typical = median(self._savings)
        deviation = _MAD_TO_DEVIATION * median(abs(each - self._typical) for each in self._savings)
        self._reach = max(_DEVIATIONS * deviation, 2 * self._typical)
        self.bad = sum(each < self._typical - self._reach for each in self._savings)
        # Outliers of the best's.
        self.lucky = sum(each > self._typical + self._reach for each in self._savings)

    @property
    def spoilt(self) -> bool:
        return self._typical > 0 and self.bad > self.lucky and fmean(self._savings) < self._typical / 2

    @property
    def luck(self) -> float:
        """The chance that so many of the outliers fall on the candidate's side."""
        return luck([1.0] * self.bad + [-1.0] * self.lucky)

    def saving(self, pair: Pair) -> float:
        return self._cost(pair.best or 0.0) - self._cost(pair.candidate)

    def is_bad(self, pair: Pair) -> bool:
        return self.saving(pair) < self._typical - self._reach

    def mean_gain(self) -> Gain:
        count, saved = len(self.pairs), fmean(self._savings)
        margin = t_critical(0.025, count - 1) * standard_deviation(self._savings) / math.sqrt(count)
        cost = fmean(self._cost(pair.best or 0.0) for pair in self.pairs)
        # No candidate saves more than in its best pair, and a rate's cost cannot fall below 0.
        savings = (saved, saved - margin, min(saved + margin, max(self._savings), 0.999 * abs(cost)))
        before, *afters = (self._cost(cost - each) for each in (0.0, *savings))
        gain, low, high = (percent_better(self.goal, before, after) for after in afters)
        return Gain(gain, low, high, saved > margin, before, afters[0], count)

    def _cost(self, score: float) -> float:
        """Its own inverse, so it also turns a cost back into a score."""
        if self._inverse:
            return 1 / score if score > 0 else math.inf
        return score if self.goal == "lower" else -score
