"""Ways to decide whether a candidate is better. Each is a module: `scored`, `judged` and `pass_fail`."""

from dataclasses import dataclass, field
from typing import Protocol

from autoimprove.journal.experiment import CaseChanges, Pairing, Resources, Status
from autoimprove.measure.job import Context
from autoimprove.stats.evidence import Evidence, Gain, Pair


@dataclass(frozen=True)
class Verdict:
    """The fields are those of Experiment."""

    status: Status
    reason: str
    score: float | None = None
    baseline_score: float | None = None
    confidence: float | None = None
    runs: int = 0
    metrics: dict[str, float] = field(default_factory=dict)
    samples: tuple[Pair, ...] = ()
    output: str = ""
    near_miss: bool = False
    conflicted: bool = False
    evidence: Evidence | None = None
    resources: Resources | None = None
    pairing: Pairing | None = None
    run_output: str = ""
    cases: CaseChanges | None = None
    case_values: dict[str, float] = field(default_factory=dict)
    failing: dict[str, str] = field(default_factory=dict)
    objectives: dict[str, float] = field(default_factory=dict)
    untested: dict[str, list[int]] = field(default_factory=dict)
    all_untested: dict[str, list[int]] = field(default_factory=dict)
    reviewed: bool = False


@dataclass(frozen=True)
class Verification:
    """What fresh samples say of a whole run."""

    verified: Gain | None = None
    holdout: Gain | None = None
    # When the best fails its holdout: the id of the last kept experiment that was seen to pass it.
    last_holding: int | None = None
    moved: dict[str, list[float]] = field(default_factory=dict)


class BestMoved(Exception):
    """The reference is no longer the best, so what the journal knows of the best does not apply to it."""


class Evaluator(Protocol):
    # The file in protocols/ that tells an agent how it is judged.
    brief_template: str
    # Whether a failed candidate is carried forward for the next to repair. Its commit may then be public.
    iterates: bool = False

    @property
    def serial(self) -> bool:
        """Whether evaluations run one at a time anyway."""

    def evaluate(self, reference: str, candidate: str, context: Context) -> Verdict:
        """May raise BestMoved, before anything is run. So may `estimate`."""

    def estimate(self, reference: str, candidate: str, context: Context) -> Verdict:
        """A quick look, for an agent's `measure`. It is no verdict, and never consults a holdout or a model."""
        return self.check(candidate, context)

    def check(self, commit: str, context: Context) -> Verdict:
        """Test a commit and run it once. The status is `kept` if it can still be built on."""

    def verify(self, context: Context) -> Verification:
        return Verification()

    def brief_values(self) -> dict[str, object]:
        """What the template needs beyond what every brief has."""
        return {}
