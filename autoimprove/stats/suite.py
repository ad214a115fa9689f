"""The statistics of a suite: a gain in one benchmark among many, and a loss that the mean would hide."""

import math
import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from autoimprove.spec.goal import Goal
from autoimprove.stats.comparison import Comparison, decide
from autoimprove.stats.criteria import KeepCriteria
from autoimprove.stats.estimators import (
    robust_mean,
    same,
    standard_deviation,
    t_critical,
    trimmed_interval,
)
from autoimprove.stats.evidence import BenchmarkBaseline, BenchmarkGain, Measure, Pair
from autoimprove.stats.keep import compare
from autoimprove.stats.scale import GainScale, percent_better, run_pair
from autoimprove.stats.sequential import PAIRS_FOR_E_VALUE, SequentialTest
from autoimprove.text import some

# The share of edits that change nothing which may be kept for one benchmark's sake. The benchmarks divide it.
_SUITE_RISK = 0.004
# Where code lands in memory can move one benchmark by a few percent, steadily and for no reason.
_SMALLEST_GAIN = 0.03
# A benchmark is worth more pairs while its mean gain, in noise scales, exceeds the first figure plus the second
# figure's worth of standard errors.
_PROMISING, _PROMISING_ERRORS = 0.6, 1.2
# The score itself has to lean the same way by this many standard errors, or the other benchmarks paid for the gain.
_SCORE_ERRORS = 1.5
# A benchmark is within `max-loss` once it is this many standard errors inside the limit.
_CLEARED_ERRORS = 1.3
# A steady loss of this much beyond the limit may be called one early.
_LARGE_LOSS = 0.05

Suite = Mapping[str, BenchmarkBaseline]
# Each benchmark's values in the pairs that have been run so far.
PairsByName = Mapping[str, Sequence[Pair]]


def gains_of(goal: Goal, pairs: Sequence[Pair]) -> list[float]:
    return [gain_between(goal, pair.best, pair.candidate) for pair in pairs if pair.best is not None]


def gain_between(goal: Goal, before: float, after: float) -> float:
    """A log ratio, or for a negative value the change as a share of its size."""
    if before < 0:
        return GainScale(goal, relative=False).gain(before, after) / -before
    return GainScale(goal, relative=True).gain(before, after)


def compare_suite(
    criteria: KeepCriteria,
    measure: Measure,
    rng: random.Random,
    suite: Suite,
    so_far: Callable[[], PairsByName],
    hopeful: Callable[[], bool] = lambda: False,
) -> Comparison:
    """The keep rule, and then a second look for a gain in one benchmark that the mean is too noisy to show."""
    comparison = compare(criteria, measure, rng, hopeful)
    scored = {name: each for name, each in suite.items() if each.scored}
    if len(scored) < 2 or comparison.evidence == "better" or criteria.noise.exact or criteria.max_runs == 1:
        return comparison
    pairs = list(comparison.pairs)
    while (gained := _clear_gains(criteria, scored, pairs, so_far())) is None:
        pairs.append(run_pair(measure, rng))
    if gained and (found := decide(criteria, pairs, "better")).status != "discarded":
        return replace(found, reason=f"{found.reason} The gain is in {some(gained)}.")
    return comparison if comparison.status != "discarded" else decide(criteria, pairs, "neither")


def _clear_gains(
    criteria: KeepCriteria, suite: Suite, pairs: Sequence[Pair], by_name: PairsByName
) -> list[str] | None:
    """The benchmarks that have clearly gained, at no cost to the score. None if another pair is needed."""
    overall = criteria.gain_scale.gains(pairs)
    if not overall:
        return []
    noise = max(criteria.pair_noise, standard_deviation(overall))
    lean, error = fmean(overall) - criteria.noise.bias, noise / math.sqrt(len(overall))
    gains = {name: gains_of(each.goal, by_name.get(name, ())) for name, each in suite.items()}
    promising = [name for name, each in suite.items() if _is_promising(gains[name], each)]
    risk = _SUITE_RISK / len(suite)
    gained = [name for name in promising if _has_gained(gains[name], suite[name], criteria.most_runs, risk)]
    if gained and lean > _SCORE_ERRORS * error:
        return gained
    hopeless = not promising or lean < -2.5 * error
    return [] if hopeless or len(pairs) >= criteria.most_runs else None


def _is_promising(gains: Sequence[float], known: BenchmarkBaseline) -> bool:
    if not gains:
        return False
    # One pair says too little to give up on, so the bar starts no higher than it is for two.
    errors = _PROMISING_ERRORS / math.sqrt(max(2, len(gains)))
    return fmean(gains) > max(_SMALLEST_GAIN, known.scale * (_PROMISING + errors))


def _has_gained(gains: Sequence[float], known: BenchmarkBaseline, most_pairs: int, risk: float) -> bool:
    beyond = [gain - _SMALLEST_GAIN for gain in gains]
    if most_pairs >= PAIRS_FOR_E_VALUE:
        return SequentialTest(known.scale, known.pairs, most_pairs).e_value(beyond) * risk >= 1
    if len(gains) < 4:
        return False
    # So few pairs need the calibrated noise. They must also convince by their own, which may be larger.
    own, degrees = standard_deviation(gains), len(gains) - 1
    pooled = math.sqrt((known.pairs * known.scale**2 + degrees * own**2) / (known.pairs + degrees))
    signal = fmean(gains) * math.sqrt(len(gains))
    needed = max(t_critical(risk / 2, known.pairs + degrees) * pooled, t_critical(_SUITE_RISK, degrees) * own)
    return fmean(beyond) > 0 and signal > needed


@dataclass(frozen=True)
class LossTest:
    """Whether a benchmark is more than `max_loss` percent worse, by the keep rule's own test."""

    known: BenchmarkBaseline
    max_loss: float
    most_pairs: int

    def exceeded_by(self, value: float) -> bool:
        """For a value with no noise."""
        return self._beyond(gain_between(self.known.goal, self.known.value, value)) > 0

    def verdict(self, pairs: Sequence[Pair]) -> bool | None:
        """True if the loss is shown, False if it is ruled out or no pair is left, None to go on."""
        beyond = [self._beyond(gain) for gain in gains_of(self.known.goal, pairs)]
        if len(beyond) < 2:
            return None
        test = SequentialTest(self.known.scale, self.known.pairs, self.most_pairs, large=_LARGE_LOSS)
        if test.passes(beyond):
            return True
        error = max(self.known.scale, standard_deviation(beyond)) / math.sqrt(len(beyond))
        cleared = fmean(beyond) <= -_CLEARED_ERRORS * error
        return False if cleared or len(beyond) >= self.most_pairs else None

    def _beyond(self, gain: float) -> float:
        share = self.max_loss / 100
        if self.known.goal == "higher" and share >= 1:
            return -1.0
        limit = math.log1p(share) if self.known.goal == "lower" else -math.log1p(-share)
        return 0.0 if math.isclose(-gain, limit) else -gain - limit


def shown_losses(
    tests: Mapping[str, LossTest], so_far: Callable[[], PairsByName], take_pair: Callable[[], object]
) -> list[str]:
    """The benchmarks whose loss is beyond the limit. Pairs are taken until one is, or all are cleared."""
    undecided = dict(tests)
    while True:
        pairs = so_far()
        verdicts = {name: test.verdict(pairs.get(name, ())) for name, test in undecided.items()}
        undecided = {name: undecided[name] for name, verdict in verdicts.items() if verdict is None}
        if any(verdicts.values()) or not undecided:
            return [name for name, verdict in verdicts.items() if verdict]
        take_pair()


def benchmark_gain(
    name: str, known: BenchmarkBaseline, before: float, pairs: Sequence[Pair]
) -> BenchmarkGain:
    """With its 95% interval. The pairs give only the ratio, since sharing a core stretches both sides."""
    gains = gains_of(known.goal, pairs)
    if len(gains) > 1:
        gain, half_width = trimmed_interval(gains, 0.1)
    else:
        gain, half_width = robust_mean(gains), 2 * known.scale
    if before <= 0 or min(pair.candidate for pair in pairs) <= 0:
        after = robust_mean([pair.candidate for pair in pairs])
        percent = 0.0 if same(before, after) else percent_better(known.goal, before, after)
        return BenchmarkGain(name, before, after, percent, None, None, known.unit)
    scale = GainScale(known.goal, relative=True)
    percent, low, high = (scale.percent(gain + step, before) for step in (0, -half_width, half_width))
    return BenchmarkGain(
        name, before, float(f"{scale.moved(before, gain):.12g}"), percent, low, high, known.unit
    )
