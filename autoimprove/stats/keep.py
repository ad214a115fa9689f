"""The keep rule: which runs to make for one candidate, and when to stop. docs/verdicts.md explains it."""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from statistics import fmean

from autoimprove.stats.comparison import Comparison, Finding, decide
from autoimprove.stats.criteria import KeepCriteria
from autoimprove.stats.estimators import same, standard_deviation, t_critical
from autoimprove.stats.evidence import Measure, Pair
from autoimprove.stats.scale import SLOW_S, fresh_seed, run_pair
from autoimprove.stats.sequential import PAIRS_FOR_E_VALUE, SequentialTest

# How often a loss of the whole margin may pass as equal.
_EQUAL_RISK = 0.01
# The same where a comparison with the last gain follows, or where there are too few pairs to be so strict.
_LENIENT_RISK = 0.04
# A steady gain of this share of the score may pass early.
_LARGE = 0.1
# How often a slow benchmark's first three runs may keep an edit that changes nothing.
_SHORTCUT_RISK = 0.005
# Two runs that differ by this much more than the noise suggest an edit with noise of its own.
_NOISIER = 1.7
# A slow benchmark's best is run again after this many verdicts without it, in case the machine has changed.
_MOST_UNPAIRED = 8


def compare(
    criteria: KeepCriteria, measure: Measure, rng: random.Random, hopeful: Callable[[], bool] = lambda: False
) -> Comparison:
    """Judge a candidate against the best, with as few runs as will do. Errors from `measure` pass through.

    While other evidence makes `hopeful` true, the rule does not give up early. Only the scores can show a gain.
    """
    runs = _Runs(criteria, measure, rng, hopeful)
    finding = None
    if criteria.max_runs == 1 or criteria.noise.exact:
        finding = _by_known_score(runs)
    elif criteria.noise.run_s >= SLOW_S and criteria.spread and criteria.spread_degrees:
        finding = _by_pooled_noise(runs)
    finding = finding or _by_pairs(runs)
    return decide(criteria, runs.pairs, finding)


@dataclass
class _Runs:
    criteria: KeepCriteria
    measure: Measure
    rng: random.Random
    hopeful: Callable[[], bool]
    pairs: list[Pair] = field(default_factory=list)

    def run_candidate(self) -> float:
        seed = fresh_seed(self.rng)
        self.pairs.append(Pair(seed, None, self.measure("candidate", seed)))
        return self.pairs[-1].candidate

    def run_best(self) -> float:
        """Complete the last pair."""
        score = self.measure("best", self.pairs[-1].seed)
        self.pairs[-1] = replace(self.pairs[-1], best=score)
        return score

    def passes(self, test: SequentialTest, bar: float) -> bool:
        """Whether the gain exceeds `bar`. Pairs that were already run are used before new ones."""
        gains = [_above(gain, bar) for gain in self.criteria.gain_scale.gains(self.pairs)]
        while not (verdict := test.verdict(gains)):
            if verdict is False and (len(gains) >= test.max_pairs or not self.hopeful()):
                return False
            self.pairs.append(run_pair(self.measure, self.rng))
            gains += [_above(gain, bar) for gain in self.criteria.gain_scale.gains(self.pairs[-1:])]
        return True


def _above(gain: float, bar: float) -> float:
    return 0.0 if math.isclose(gain, bar) else gain - bar


def _by_known_score(runs: _Runs) -> Finding | None:
    """One run against the best's score, and a second to see a winner repeat. None if it does not."""
    criteria = runs.criteria
    score = runs.run_candidate()
    gain = criteria.gain_scale.gain(criteria.best_score, score)
    finding: Finding = "better" if gain > 0 else "equal" if gain == 0 else "neither"
    if criteria.max_runs == 1 or decide(criteria, runs.pairs, finding).status == "discarded":
        return finding
    return finding if same(runs.run_candidate(), score) else None


def _by_pooled_noise(runs: _Runs) -> Finding | None:
    """Candidate, best, candidate: enough for a clear loss or a clear gain. None if it is neither."""
    criteria, gain_scale = runs.criteria, runs.criteria.gain_scale
    level = fmean(criteria.best_runs)
    first = gain_scale.gain(level, runs.run_candidate())
    # The part of the spread that comes from the seed would cancel in a pair, so it is tolerated here.
    from_seed = criteria.spread * math.sqrt(max(0.0, 1 - (criteria.noise.scale / criteria.spread) ** 2 / 2))
    tolerance = 1.5 * criteria.spread if criteria.keep_if_equal else 1.5 * from_seed
    if first < -tolerance and criteria.unpaired < _MOST_UNPAIRED:
        return "neither"
    control = gain_scale.gain(level, runs.run_best())
    if first - control < 1.5 * criteria.spread:
        return None
    second = gain_scale.gain(level, runs.run_candidate())
    if _is_clear_gain(criteria, [first, second], control):
        return "better"
    runs.run_best()
    return None


def _is_clear_gain(criteria: KeepCriteria, gains: list[float], control: float) -> bool:
    """Whether two runs agree, and beat both the best's earlier runs and `control`, its fresh one."""
    if standard_deviation(gains) > _NOISIER * criteria.spread:
        return False
    # If the best itself now scores far better than it did, the machine has changed and those runs are void.
    best_runs = 1 if control > 2 * criteria.spread else len(criteria.best_runs) + 1
    gain = fmean(gains) - criteria.noise.bias
    error = criteria.spread * math.sqrt(1 / len(gains) + 1 / best_runs)
    needed = max(t_critical(_SHORTCUT_RISK, criteria.spread_degrees + 2) * error, 3 * criteria.spread)
    return gain - control / best_runs > needed and gain - control > 2.5 * criteria.spread


def _by_pairs(runs: _Runs) -> Finding:
    criteria, noise = runs.criteria, runs.criteria.noise
    alone = sum(pair.best is None for pair in runs.pairs)
    degrees = (noise.pairs or 0) if noise.scale else 0
    test = SequentialTest(
        criteria.pair_noise,
        degrees,
        criteria.most_runs - alone,
        large=criteria.share(_LARGE),
        quiet_scale=criteria.noise_of_best,
    )
    if runs.passes(test, noise.bias):
        return "better"
    if not criteria.keep_if_equal:
        return "neither"
    gains = criteria.gain_scale.gains(runs.pairs)
    if len(gains) > 1 and min(gains) >= 0:
        return "equal"
    lenient = criteria.last_gain or test.max_pairs < PAIRS_FOR_E_VALUE
    test = replace(test, risk=_LENIENT_RISK if lenient else _EQUAL_RISK)
    return "equal" if runs.passes(test, -criteria.margin) else "neither"
