"""Everything that one verdict needs to know, gathered so that it can travel to another machine."""

import math
from dataclasses import dataclass, replace

from autoimprove.spec.goal import Goal
from autoimprove.spec.model import MinGain
from autoimprove.stats.evidence import Noise
from autoimprove.stats.scale import SLOW_S, GainScale
from autoimprove.stats.sequential import detectable

# Equal changes are to lose 5% at most, however noisy the score. The rest allows for the test's own errors.
_WIDEST_MARGIN = math.log(1.04)


@dataclass(frozen=True)
class KeepCriteria:
    goal: Goal
    # Pooled over the calibration and recent experiments.
    noise: Noise
    best_score: float
    # The most runs of the candidate; None is `auto`.
    max_runs: int | None = None
    min_gain: MinGain | None = None
    keep_if_equal: bool = False
    # The best score ever kept, and what changes kept as equal have lost since, in the noise's units.
    record: float | None = None
    debt: float = 0.0
    # The commit that equal changes may not fall behind, once one has been kept on top of it.
    last_gain: str | None = None
    # For slow benchmarks: the latest scores of the best, and the degrees of freedom behind `noise.spread`.
    best_runs: tuple[float, ...] = ()
    spread_degrees: int = 0
    # How many candidates have been judged since the best was last run.
    unpaired: int = 0

    @property
    def gain_scale(self) -> GainScale:
        return GainScale(self.goal, self.noise.relative)

    @property
    def spread(self) -> float:
        return self.noise.spread or 0.0

    @property
    def pair_noise(self) -> float:
        """Where equal code gives equal scores, an edit that reshuffles the randomness varies as seeds do."""
        return self.noise.scale or math.sqrt(2) * self.spread

    @property
    def most_runs(self) -> int:
        return most_runs(self.noise.run_s, self.max_runs)

    @property
    def margin(self) -> float:
        """The loss that a candidate may still bring and count as equal."""
        return max(0.0, full_margin(self.noise_of_best, self.most_runs, self.noise.relative) - self.debt)

    @property
    def noise_of_best(self) -> float:
        # `spread` comes from the best's runs alone, so noisy candidates cannot widen the margin.
        return min(self.noise.scale, math.sqrt(2) * self.spread)

    def near_record(self, score: float) -> bool:
        """A second fence for `keep_if_equal`, since the errors in `debt` add up and a score's do not."""
        if self.record is None or not self.noise_of_best:
            return True
        return self.gain_scale.gain(self.record, score) >= -math.sqrt(2) * self.spread * detectable(
            self.most_runs
        )

    def for_last_gain(self) -> "KeepCriteria":
        """For comparing with `last_gain`, of which no earlier runs are at hand."""
        return replace(self, last_gain=None, best_runs=(), spread_degrees=0)

    def share(self, fraction: float) -> float:
        """About that fraction of the best score, in the units of a gain."""
        return fraction if self.noise.relative else fraction * abs(self.best_score)

    def worth_keeping(self, before: float, after: float) -> bool:
        """Whether a gain reaches `min-gain`."""
        if self.min_gain is None:
            return True
        wanted = self.min_gain.value * (abs(before) / 100 if self.min_gain.percent else 1)
        # Without the allowance, 1.0 to 0.9 would fall short of 0.1.
        return GainScale(self.goal, relative=False).gain(before, after) >= wanted * (1 - 1e-9)


def full_margin(scale: float, pairs: int, relative: bool) -> float:
    """What all changes kept as equal may lose together: as much as so many pairs can just detect."""
    return min(scale * detectable(pairs), _WIDEST_MARGIN if relative else math.inf)


def most_runs(run_s: float, max_runs: int | None) -> int:
    """The most runs of a candidate for one verdict."""
    if max_runs is not None:
        return max_runs
    return 6 if run_s >= SLOW_S else 20 if run_s >= 5 else 40
