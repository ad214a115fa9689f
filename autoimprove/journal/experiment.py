"""One experiment: what was tried and what came of it."""

import time
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from autoimprove.journal.schema import PAIR, Schema
from autoimprove.stats.evidence import Evidence, Pair

Status = Literal[
    "kept", "kept_equal", "discarded", "test_failed", "guard_failed", "error", "rejected", "no_change"
]
Pairing = Literal["together", "in-turn"]
STATUSES: tuple[Status, ...] = get_args(Status)
KEPT: tuple[Status, ...] = ("kept", "kept_equal")
FAILED: tuple[Status, ...] = ("test_failed", "guard_failed", "error", "rejected")


@dataclass(frozen=True)
class Resources:
    """What one execution used, its child processes included. None where that could not be measured."""

    wall_s: float
    cpu_s: float | None = None
    peak_mb: float | None = None


@dataclass(frozen=True)
class CaseChanges:
    """The ids of the cases that a candidate does better and worse on than the best."""

    fixed: tuple[str, ...] = ()
    broken: tuple[str, ...] = ()


@dataclass(frozen=True)
class Experiment:
    id: int
    title: str
    status: Status
    reason: str = ""
    commit: str | None = None
    score: float | None = None
    # The score it was held against: the best at the time.
    baseline_score: float | None = None
    # The plain change in the score, so negative is good under `goal: lower`.
    delta_pct: float | None = None
    confidence: float | None = None
    runs: int = 0
    metrics: dict[str, float] = field(default_factory=dict)
    duration_s: float = 0.0
    cost_usd: float | None = None
    reasoning: str = ""
    files_changed: tuple[str, ...] = ()
    supersedes: tuple[int, ...] = ()
    flags: tuple[str, ...] = ()
    stuck: bool = False
    timestamp: str = ""
    parent: str | None = None
    tree: str | None = None
    provider: str = ""
    samples: tuple[Pair, ...] = ()
    # The end of the failing command's output.
    output: str = ""
    tokens_in: int | None = None
    tokens_out: int | None = None
    # Looked better, but stayed within the noise.
    near_miss: bool = False
    # The near misses that this experiment joins.
    bundles: tuple[int, ...] = ()
    # Could not be replayed on a newer best; goes back to an agent as a lead.
    conflicted: bool = False
    # The provider's own notes, handed back to it in later experiments.
    data: dict[str, Any] = field(default_factory=dict)
    # What the samples showed. None if the candidate was not measured.
    evidence: Evidence | None = None
    resources: Resources | None = None
    # The experiment that it was made from; 0 for the baseline.
    parent_id: int | None = None
    # The commit that it was held against, and how their samples were taken.
    reference: str | None = None
    pairing: Pairing | None = None
    lines_changed: int | None = None
    # The end of what a successful `run` printed.
    run_output: str = ""
    cases: CaseChanges | None = None
    # Every case's value, and what `run` said of the worst ones.
    case_values: dict[str, float] = field(default_factory=dict)
    failing: dict[str, str] = field(default_factory=dict)
    # By the text of each `also`.
    objectives: dict[str, float] = field(default_factory=dict)
    # By path from the repository's root, the lines that no check runs: of this change, and of all since the baseline.
    untested: dict[str, list[int]] = field(default_factory=dict)
    all_untested: dict[str, list[int]] = field(default_factory=dict)
    # What the agent means to do next, if it called this a first step.
    follow_up: str = ""
    # The experiments that this one judges again.
    retries: tuple[int, ...] = ()
    # A separate model read it, and passed it.
    reviewed: bool = False

    @property
    def kept(self) -> bool:
        return self.status in KEPT

    def to_json(self) -> dict[str, Any]:
        return EXPERIMENT.dump(self)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Experiment":
        return EXPERIMENT.load(stored)


def timestamp() -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())


RESOURCES = Schema(Resources, "wall_s cpu_s peak_mb")
EXPERIMENT = Schema(
    Experiment,
    "id title status reason commit score baseline_score delta_pct confidence runs metrics duration_s cost_usd "
    "reasoning files_changed supersedes flags stuck timestamp parent tree provider samples output tokens_in "
    "tokens_out near_miss bundles conflicted data evidence resources parent_id reference pairing "
    "lines_changed run_output cases case_values failing objectives untested all_untested follow_up retries reviewed",
    cases=Schema(CaseChanges, "fixed broken"),
    samples=PAIR,
    resources=RESOURCES,
)
