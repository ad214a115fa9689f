"""What measuring yields: samples, noise and gains. All of it is stored in the journal."""

from abc import abstractmethod
from typing import Literal, Protocol

from msgspec import Struct

from autoimprove.spec.goal import Goal
from autoimprove.structs import replaceable

Side = Literal["best", "candidate"]
# What the samples show of a candidate, whether or not it is kept.
Evidence = Literal["better", "worse", "equal", "unclear"]


@replaceable
class Pair(Struct, frozen=True):
    """Both sides run with one seed. `best` is None where the rule needed no fresh run of it."""

    seed: int
    best: float | None
    candidate: float


class Measure(Protocol):
    """Where scores come from."""

    @abstractmethod
    def __call__(self, side: Side, seed: int) -> float:
        """Run one side with this AUTOIMPROVE_SEED."""

    def pair(self, first: Side, seed: int) -> Pair:
        """Run both sides, starting with `first`."""
        if first == "best":
            return Pair(seed, self("best", seed), self("candidate", seed))
        candidate = self("candidate", seed)
        return Pair(seed, self("best", seed), candidate)


@replaceable
class Noise(Struct, frozen=True):
    exact: bool
    # Whether pairs are compared as log ratios; differences serve scores that can be 0 or negative.
    relative: bool
    # Robust standard deviation of one pair's log ratio or difference.
    scale: float
    run_s: float
    # For people: one run's spread, and the smallest gain that is usually kept, in percent of the score.
    spread_pct: float | None = None
    detectable_pct: float | None = None
    # One run's standard deviation across seeds and time, in the units of `scale`. None if not measured.
    spread: float | None = None
    # How many pairs `scale` rests on. None if not recorded.
    pairs: int | None = None
    # How far the two checkouts differed with the same code in both, where that was beyond chance.
    bias: float = 0.0


@replaceable
class Gain(Struct, frozen=True):
    """A gain from fresh runs, with its 95% interval. Positive is better, whatever the goal.

    The percentages are None when the starting score is 0, or cannot be told from 0.
    """

    gain_pct: float | None
    low_pct: float | None
    high_pct: float | None
    holds: bool
    before: float | None = None
    after: float | None = None
    pairs: int = 0
    # Why it does not hold, where the figures do not say: a failed test, a crash.
    note: str = ""


@replaceable
class BenchmarkBaseline(Struct, frozen=True):
    """One benchmark of a suite, or one metric of quality, as the unchanged code reports it."""

    value: float
    unit: str = ""
    goal: Goal = "lower"
    # Whether the score is the mean of this and others.
    scored: bool = False
    # A `METRIC` such as accuracy. It is held to `max-loss`, but is no benchmark.
    quality: bool = False
    # How often one run reports it, and whether every run gave the same value.
    prints: int = 1
    steady: bool = False
    # Robust standard deviation of one pair's log ratio, and how many pairs that rests on.
    scale: float = 0.0
    pairs: int = 0


@replaceable
class BenchmarkGain(Struct, frozen=True):
    """One benchmark's gain, with its 95% interval. A percentage is None where a value of 0 leaves no ratio."""

    name: str
    before: float
    after: float
    gain_pct: float | None
    low_pct: float | None
    high_pct: float | None
    unit: str = ""
