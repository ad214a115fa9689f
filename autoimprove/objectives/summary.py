"""Whether a run's result holds. Every view, exit code and way to merge reads this, and works out nothing itself."""

from dataclasses import asdict
from typing import Any, Literal

from msgspec import Struct

from autoimprove.objectives.figures import Figure
from autoimprove.objectives.movement import Movement
from autoimprove.stats.evidence import BenchmarkGain, Gain
from autoimprove.structs import replaceable

Headline = Literal["verified", "holdout"]


@replaceable
class Caveat(Struct, frozen=True):
    """Something that the gain does not show. It stays verified."""

    kind: str
    text: str


@replaceable
class Doubt(Struct, frozen=True):
    """Why a result is not called verified, and the one step that would settle it."""

    kind: str
    reason: str
    remedy: str

    @property
    def text(self) -> str:
        return f"{self.reason} {self.remedy}".strip()


@replaceable
class Summary(Struct, frozen=True, kw_only=True):
    # The one thing to know about the run, and the figure that goes beside it.
    lead: Figure
    beside: Figure | None
    # What the verdicts rest on: in a word or two, and in full.
    basis: str
    method: str

    verified: Gain | None
    holdout: Gain | None
    headline: Headline
    benchmarks: tuple[BenchmarkGain, ...]

    # Why the result must not be merged, or nothing. `alarm` is what to say loudly if a check disproved it.
    failure: str
    alarm: str
    # The ids of the kept experiments that may be merged, each with all that was kept before it.
    holding: tuple[int, ...]
    last_holding: int | None
    # The ids, kept or not, with which no merge may end.
    disproved: tuple[int, ...]
    # Whether a further night could gain nothing, whatever the stop rules.
    done: bool

    doubts: tuple[Doubt, ...]
    # Whether a doubt lies in the set-up, so that finishing the run does not lift it.
    unverified: bool
    caveats: tuple[Caveat, ...]
    moved: tuple[Movement, ...]
    flagged: tuple[int, ...]
    withdrawn: tuple[int, ...]
    front: tuple[int, ...]

    @property
    def holds(self) -> bool:
        return not self.failure

    @property
    def gain(self) -> Gain | None:
        """The one that views lead with."""
        return self.holdout if self.headline == "holdout" else self.verified

    def to_json(self) -> dict[str, Any]:
        return {
            "holds": self.holds,
            "headline": self.headline,
            "verified": asdict(self.verified) if self.verified else None,
            "holdout": asdict(self.holdout) if self.holdout else None,
            "benchmarks": [asdict(each) for each in self.benchmarks],
            "last_holding": self.last_holding,
            "unverified": self.unverified,
            "doubts": [asdict(each) for each in self.doubts],
            "caveats": [asdict(each) for each in self.caveats],
            "flagged": list(self.flagged),
            "withdrawn": list(self.withdrawn),
            "front": list(self.front),
        }
