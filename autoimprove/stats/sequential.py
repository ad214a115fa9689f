"""Tests that look at the gains after every pair, and stop as soon as the answer is known."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from autoimprove.stats.estimators import standard_deviation, t_critical

# The largest share of edits that change nothing that may be kept.
RISK = 0.015
# The e-value needs seven straight wins at the least. With fewer pairs than this it has little room for a loss.
PAIRS_FOR_E_VALUE = 16
# The e-value is the mean of three products. For each (slope, weight), a pair's factor is
# 1 + weight * tanh(slope * gain). The last is a sign test, so that steady wins count however small they are.
_FACTORS = ((1.0, 0.7), (1.5, 0.9), (1e12, 1.0))
# A large and steady gain passes before the e-value can. It must be more than a single pair of unchanged code shows
# with this chance, which comes out of `risk`.
_LARGE_RISK = 0.001
# Steady is by a t-test on the pairs' own spread. By number of pairs, the chance that an edit which only adds
# bell-shaped noise passes it.
_STEADY_RISK = {3: 0.002, 4: 0.0015, 5: 0.0015, 6: 0.001}
# Futility bound: stop once the gains, in noise scales, sum to `_SLACK` less than `_DRIFT` for each pair. A gain
# counts for at most `_CLIP` more than that drift, so that one spike decides little.
_DRIFT, _SLACK, _CLIP = 0.25, 1.07, 0.75
# In the t-tests, the pairs must also convince by their own spread, in case the edit brought noise. Two or three
# pairs say so little about it that a strict test would refuse clear gains.
_RISK_IF_NOISIER = {2: 0.06, 3: 0.03}


def detectable(max_pairs: int) -> float:
    """The gain, in times one pair's noise, that a test of this length usually accepts."""
    return max(1.0, 4.4 / math.sqrt(max_pairs))


@dataclass(frozen=True)
class SequentialTest:
    """Whether gains lie above 0. `scale` is one pair's noise, known beforehand to `degrees` of freedom.

    With no degrees of freedom it is a guess, which steers the test but is no evidence.
    """

    scale: float
    degrees: int
    max_pairs: int
    risk: float = RISK
    # No smaller gain passes early: more pairs give a rare, very bad run the chance to turn up.
    large: float = math.inf
    # One pair's noise with unchanged code, if that is known to be less than `scale`.
    quiet_scale: float = math.inf

    def verdict(self, gains: Sequence[float]) -> bool | None:
        """True if the gain is real, False if it is not worth another pair, None to go on."""
        if self.passes(gains):
            return True
        return False if len(gains) >= self.max_pairs or self._futile(gains) else None

    def passes(self, gains: Sequence[float]) -> bool:
        # The plain sum stops an edit that is usually a little better and now and then far worse.
        if sum(gains) <= 0:
            return False
        if self.max_pairs < PAIRS_FOR_E_VALUE:
            return self._passes_t_test(gains)
        return self._large_and_steady(gains) or self.e_value(gains) * (self.risk - _LARGE_RISK) >= 1

    def _in_scales(self, gain: float) -> float:
        return gain / self.scale if self.scale else math.copysign(math.inf, gain) if gain else 0.0

    def e_value(self, gains: Sequence[float]) -> float:
        """With a coin picking the order, an edit that changes nothing is as likely to lose by any amount as to
        win by it. Each factor then has a mean of 1, so the e-value ever reaches k with a chance of 1/k at most.
        """
        sizes = [self._in_scales(gain) for gain in gains]
        return fmean(
            math.prod(1 + weight * math.tanh(slope * size) for size in sizes) for slope, weight in _FACTORS
        )

    def _large_and_steady(self, gains: Sequence[float]) -> bool:
        pairs = len(gains)
        if pairs not in _STEADY_RISK or not self.degrees:
            return False
        beyond_noise = t_critical(_LARGE_RISK, self.degrees) * min(self.scale, self.quiet_scale)
        steady = t_critical(_STEADY_RISK[pairs], pairs - 1) * standard_deviation(gains) / math.sqrt(pairs)
        return fmean(gains) > max(self.large, beyond_noise, steady)

    def _passes_t_test(self, gains: Sequence[float]) -> bool:
        pairs, first_look = len(gains), max(2, min(4, self.max_pairs))
        if pairs < first_look:
            return False
        risk = self.risk / math.sqrt(max(1, self.max_pairs - first_look + 1))
        signal, own = fmean(gains) * math.sqrt(pairs), standard_deviation(gains)
        if self.degrees and signal > t_critical(risk, self.degrees) * self.scale:
            return signal > t_critical(max(self.risk, _RISK_IF_NOISIER.get(pairs, 0)), pairs - 1) * own
        # Small but steady gains. Coarse scores agree by chance, so known noise is overruled only by many.
        return (pairs >= 6 or not self.degrees) and signal > t_critical(risk / 3, pairs - 1) * own

    def _futile(self, gains: Sequence[float]) -> bool:
        # Steady wins count however small they are: a seed's luck cancels within a pair.
        if gains and min(gains) >= 0 and 4 * sum(gain > 0 for gain in gains) >= len(gains):
            return False
        # Few pairs can prove only a large gain, so there a small one is not worth waiting for.
        drift = max(_DRIFT, 1.4 / math.sqrt(self.max_pairs))
        limit = drift + _CLIP
        total = sum(max(-limit, min(limit, self._in_scales(gain))) for gain in gains)
        return total < drift * len(gains) - _SLACK
