"""How a run divides in time: into nights of work, and into epochs, each with a base commit of its own."""

from typing import NamedTuple

from msgspec import Struct, field

from autoimprove.journal.baseline import Baseline
from autoimprove.journal.experiment import Experiment
from autoimprove.journal.setup import Setup
from autoimprove.stats.evidence import Gain
from autoimprove.structs import replaceable


@replaceable
class Epoch(Struct, frozen=True):
    """The time during which a run builds on one commit of the user's. Scores compare only within one."""

    base: str = ""
    # None until the baseline has been measured.
    setup: Setup | None = None
    baseline: Baseline = field(default_factory=Baseline)
    # The changes that were on the run's branch when it ended, oldest first.
    left: tuple[Experiment, ...] = ()


class Night(Struct):
    """From a run's start, or from when a finished one went on, until it finished."""

    started_at: str = ""
    base_commit: str = ""
    baseline_score: float | None = None
    best_score: float | None = None
    verified: Gain | None = None
    holdout: Gain | None = None
    # The ids of the changes that were kept that night, and of those that were taken back.
    kept: list[int] = field(default_factory=list)
    dropped: list[int] = field(default_factory=list)
    # The ids of those that the user had merged or reverted since the night before.
    merged: list[int] = field(default_factory=list)
    reverted: list[int] = field(default_factory=list)


class Used(NamedTuple):
    """How much has been used of what the stop rules limit."""

    rounds: int = 0
    cost_usd: float = 0.0
    seconds: float = 0.0

    def since(self, earlier: "Used") -> "Used":
        cost_usd = round(self.cost_usd - earlier.cost_usd, 9)
        return Used(self.rounds - earlier.rounds, cost_usd, self.seconds - earlier.seconds)
