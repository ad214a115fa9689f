"""What judging a candidate, or a whole run, comes to."""

from collections.abc import Mapping
from typing import Literal, get_args

from msgspec import Struct, field

from autoimprove.stats.evidence import BenchmarkGain, Evidence, Gain, Pair
from autoimprove.structs import replaceable

Status = Literal[
    "kept", "kept_equal", "discarded", "test_failed", "guard_failed", "error", "rejected", "no_change"
]
Pairing = Literal["together", "in-turn"]
STATUSES: tuple[Status, ...] = get_args(Status)
KEPT: tuple[Status, ...] = ("kept", "kept_equal")
FAILED: tuple[Status, ...] = ("test_failed", "guard_failed", "error", "rejected")


@replaceable
class Resources(Struct, frozen=True):
    """What one execution used, its child processes included. None where that could not be measured."""

    wall_s: float
    cpu_s: float | None = None
    peak_mb: float | None = None


@replaceable
class CaseChanges(Struct, frozen=True):
    """The ids of the cases that a candidate does better and worse on than the best."""

    fixed: tuple[str, ...] = ()
    broken: tuple[str, ...] = ()


@replaceable
class Findings(Struct, frozen=True, kw_only=True):
    """What the checks found out about a candidate. Its verdict and its experiment both have these fields."""

    score: float | None = None
    # The score it was held against: the best at the time.
    baseline_score: float | None = None
    confidence: float | None = None
    runs: int = 0
    metrics: dict[str, float] = field(default_factory=dict)
    samples: tuple[Pair, ...] = ()
    # Each benchmark of a suite, against the best.
    benchmarks: tuple[BenchmarkGain, ...] = ()
    pairing: Pairing | None = None
    resources: Resources | None = None
    # What the samples showed. None if the candidate was not measured.
    evidence: Evidence | None = None
    # Looked better, but stayed within the noise.
    near_miss: bool = False
    # Scored better, but a further check showed that gain to be false.
    refuted: bool = False
    # Could not be replayed on a newer best; goes back to an agent as a lead.
    conflicted: bool = False
    # A separate model read it, and passed it.
    reviewed: bool = False
    # The end of the failing command's output, and of what a successful `run` printed.
    output: str = ""
    run_output: str = ""
    cases: CaseChanges | None = None
    case_values: Mapping[str, float] = field(default_factory=dict)
    # What `run` said of each fixed or broken case, and of the worst of those that it did not fix.
    case_texts: dict[str, str] = field(default_factory=dict)
    failing: dict[str, str] = field(default_factory=dict)
    # By the text of each `also`.
    objectives: dict[str, float] = field(default_factory=dict)
    # By path from the repository's root, the lines that no check runs: of this change, and of all since the baseline.
    untested: dict[str, list[int]] = field(default_factory=dict)
    all_untested: dict[str, list[int]] = field(default_factory=dict)
    # Why those lines could not be looked for, if they could not.
    coverage_failure: str = ""
    # Where its time went, by stage.
    seconds: dict[str, float] = field(default_factory=dict)


@replaceable
class Verdict(Findings, frozen=True):
    status: Status
    reason: str


@replaceable
class Fault(Struct, frozen=True):
    """A failure at the end of a night, which can be looked for in other commits."""

    reason: str
    # The AUTOIMPROVE_SEED that showed it.
    seed: int | None = None
    # How many runs of the benchmark it took to show it. 0 for a failure of `build`, `test` or `same`.
    runs: int = 0
    # What the change at fault is recorded as.
    status: Status = "test_failed"


@replaceable
class Verification(Struct, frozen=True, kw_only=True):
    """What fresh samples say of a whole run."""

    verified: Gain | None = None
    holdout: Gain | None = None
    # When the best fails its holdout: the id of the last kept experiment that was seen to pass it.
    last_holding: int | None = None
    # Time, memory and each metric that moved beyond its noise, as [baseline, best].
    moved: dict[str, list[float]] = field(default_factory=dict)
    benchmarks: tuple[BenchmarkGain, ...] = ()
    fault: Fault | None = None


@replaceable
class Recheck(Verification, frozen=True, tag="recheck"):
    """A later check of a commit of the run."""

    commit: str
    by: Literal["verify", "finalize"]
    # Why it did not hold, or nothing if it did.
    failure: str = ""
