"""The keep rule where `run` reports cases. docs/cases.md explains it."""

import math
import random
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Protocol

from autoimprove.spec.goal import Goal
from autoimprove.stats.cases import RISK, Values, gain_over_cases, gains_by_case, is_near_miss, luck
from autoimprove.stats.estimators import averages, standard_deviation, t_critical
from autoimprove.stats.evidence import Evidence, Gain, Side
from autoimprove.stats.scale import fresh_seed

# Where the system itself is noisy: the numbers of pairs at which a gain may pass, and the risk at each.
_LOOKS, _NOISY_RISK = (3, 5, 8), 0.01
# The pairs must agree too, since one lucky seed can lift every case at once.
_SEED_RISK = 0.02
_PAIRS_TO_VERIFY = 5


class CaseSource(Protocol):
    def candidate(self, seed: int) -> Values: ...

    def both(self, first: Side, seed: int) -> tuple[Values, Values]:
        """The best's cases and the candidate's."""


@dataclass
class CaseRuns:
    """Pairs of runs. The cases that are `left_out` count for nothing."""

    goal: Goal
    left_out: Collection[str] = ()
    pairs: list[tuple[Values, dict[str, float]]] = field(default_factory=list)

    def add(self, before: Values, after: Values) -> None:
        gains = gains_by_case(before, after, self.goal)
        self.pairs.append(
            (before, {name: 0.0 if name in self.left_out else gain for name, gain in gains.items()})
        )

    def run(self, source: CaseSource, rng: random.Random, until: int) -> None:
        while len(self.pairs) < until:
            self.add(*source.both("best" if rng.random() < 0.5 else "candidate", fresh_seed(rng)))

    @property
    def before(self) -> dict[str, float]:
        return averages([values for values, _ in self.pairs])

    @property
    def gains(self) -> dict[str, float]:
        return averages([gains for _, gains in self.pairs])

    def seed_margin(self, risk: float) -> float:
        """How far the mean gain may be off, judging by how the pairs differ."""
        means = [fmean(gains.values()) for _, gains in self.pairs]
        return (
            t_critical(risk, len(means) - 1) * standard_deviation(means) / math.sqrt(len(means))
            if means[1:]
            else 0.0
        )


@dataclass(frozen=True)
class CaseComparison:
    evidence: Evidence
    gains: dict[str, float]
    near_miss: bool = False


def compare_cases(
    runs: CaseRuns,
    source: CaseSource,
    rng: random.Random,
    *,
    known: Values | None,
    most_pairs: int | None = None,
) -> CaseComparison:
    """`known` are the best's cases, if every run gives the same. A loser then costs one run."""
    if known:
        runs.add(known, first := source.candidate(fresh_seed(rng)))
        if most_pairs == 1 or luck(runs.gains.values()) > RISK:
            return _conclude(runs, RISK)
        before, after = source.both("best" if rng.random() < 0.5 else "candidate", fresh_seed(rng))
        runs.pairs.clear()
        runs.add(before, after)
        if (before, after) == (known, first):
            return _conclude(runs, RISK)
        # The record may be out of date, and the cases as steady as ever.
        runs.run(source, rng, 2)
        if after == first and runs.pairs[0] == runs.pairs[1]:
            return _conclude(runs, RISK)
    looks = sorted({*(each for each in _LOOKS if each < (most_pairs or 99)), most_pairs or _LOOKS[-1]})
    for wanted in range(1, looks[-1] + 1):
        runs.run(source, rng, wanted)
        # Futility bound: more pairs make the same cases less noisy, and no more numerous.
        if luck(runs.gains.values()) > (0.6 if wanted < _LOOKS[0] else 0.25):
            break
        if wanted in looks and (found := _conclude(runs, _NOISY_RISK)).evidence == "better":
            return found
    return _conclude(runs, 0.0)


def measure_gain_by_cases(
    runs: CaseRuns,
    source: CaseSource,
    rng: random.Random,
    *,
    only: Collection[str] | None = None,
    allow_equal: bool = False,
) -> Gain:
    """From fresh pairs. With `only`, on those cases alone."""
    runs.run(source, rng, 2)
    if runs.pairs[0] != runs.pairs[1]:
        runs.run(source, rng, _PAIRS_TO_VERIFY)
    sign, gains = 1 if runs.goal == "higher" else -1, runs.gains
    before = {name: value for name, value in runs.before.items() if only is None or name in only}
    after = {name: value + sign * gains[name] for name, value in before.items()}
    gain = replace(gain_over_cases(before, after, runs.goal, allow_equal=allow_equal), pairs=len(runs.pairs))
    if gain.gain_pct is None or gain.low_pct is None or gain.high_pct is None or not gain.before:
        return gain
    margin = 100 * runs.seed_margin(0.025) / abs(gain.before)
    low, high = min(gain.low_pct, gain.gain_pct - margin), max(gain.high_pct, gain.gain_pct + margin)
    return replace(
        gain, low_pct=low, high_pct=high, holds=high >= 0 if allow_equal else gain.holds and low > 0
    )


def _conclude(runs: CaseRuns, risk: float) -> CaseComparison:
    gains = runs.gains
    if luck(gains.values()) <= risk and fmean(gains.values()) > runs.seed_margin(_SEED_RISK):
        return CaseComparison("better", gains)
    if luck(-gain for gain in gains.values()) <= 2 * RISK:
        return CaseComparison("worse", gains)
    return CaseComparison("unclear" if any(gains.values()) else "equal", gains, is_near_miss(gains.values()))
