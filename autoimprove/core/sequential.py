"""Tests that look at the gains after every pair, and stop as soon as the answer is known."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from autoimprove.core.statistics import standard_deviation, t_critical

# The largest share of edits that change nothing that may be kept.
RISK = 0.015
# Betting needs seven straight wins at the least. With fewer pairs than this it has no room for a loss.
PAIRS_TO_BET = 12
# Each bet stakes up to `share` of its purse on a win, and more of that the larger the gain, by `slope`.
_BETS = ((0.6, 0.9), (1.3, 0.98), (3.0, 0.9), (20.0, 1.0))
# Hope is lost once the gains, in noise scales and clipped, fall `_SLACK` behind a pace of `_PACE` a pair.
_PACE, _SLACK, _CLIP = 0.35, 1.3, 2.0
# A candidate whose runs vary this much more than the noise allows has brought noise of its own.
NOISIER = 1.7


@dataclass(frozen=True)
class SequentialTest:
    """Whether gains lie above 0. `scale` is one pair's noise, known beforehand to `degrees` of freedom."""

    scale: float
    degrees: int
    max_pairs: int
    risk: float = RISK

    @property
    def bets(self) -> bool:
        """Whether `risk` is a guarantee under any noise. Without room to bet, it assumes a bell curve."""
        return self.max_pairs >= PAIRS_TO_BET

    def verdict(self, gains: Sequence[float]) -> bool | None:
        """True if the gain is real, False if it is not worth another pair, None to go on."""
        if self._won_bets(gains) if self.bets else self._passes_t_test(gains):
            return True
        return False if len(gains) >= self.max_pairs or self._hopeless(gains) else None

    def _in_scales(self, gain: float) -> float:
        return gain / self.scale if self.scale else math.copysign(math.inf, gain) if gain else 0.0

    def _won_bets(self, gains: Sequence[float]) -> bool:
        """With a coin picking the order, an edit that changes nothing is as likely to lose by any amount
        as to win by it. Every bet is then fair, and a fair purse grows k-fold once in k tries at most.
        """
        sizes = [self._in_scales(gain) for gain in gains]
        purses = (math.prod(1 + share * math.tanh(slope * size) for size in sizes) for slope, share in _BETS)
        return fmean(purses) * self.risk >= 1

    def _passes_t_test(self, gains: Sequence[float]) -> bool:
        pairs = len(gains)
        if pairs < min(2, self.max_pairs) or not pairs:
            return False
        own, risk = standard_deviation(gains), self.risk / math.sqrt(max(1, self.max_pairs - 1))
        evidence = fmean(gains) * math.sqrt(pairs)
        if self.scale and self.degrees and own <= NOISIER * self.scale:
            if evidence > t_critical(risk, self.degrees + pairs - 1) * max(own, self.scale):
                return True
            risk /= 4
        # Coarse scores can agree by chance, so gains that do not vary at all must do so for longer.
        if not own and pairs < min(self.max_pairs, 6):
            return False
        return pairs > 1 and evidence > t_critical(risk, pairs - 1) * own

    def _hopeless(self, gains: Sequence[float]) -> bool:
        # Steady wins count however small they are: a seed's luck cancels within a pair.
        if gains and min(gains) >= 0 and 4 * sum(gain > 0 for gain in gains) >= len(gains):
            return False
        total = sum(max(-_CLIP, min(_CLIP, self._in_scales(gain))) for gain in gains)
        return total < _PACE * len(gains) - _SLACK
