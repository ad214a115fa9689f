"""The journal's records, and the form in which each is stored."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from autoimprove.journal.experiment import EXPERIMENT, RESOURCES, Experiment, Resources
from autoimprove.journal.schema import GAIN, NOISE, PAIR, STOP, Json, Schema
from autoimprove.journal.setup import SETUP, Setup
from autoimprove.spec.goal import Goal, Stop
from autoimprove.stats.evidence import Gain, Noise, Pair

# New keys and new types of record leave this alone. It rises only when an old key changes its meaning.
FORMAT = 1

StopReason = Literal["rounds", "target", "stale", "budget", "cost", "stuck", "stopped", "provider_failed"]
Mode = Literal["headless", "step"]


class RunStarted(NamedTuple):
    run_id: str
    name: str
    goal: Goal
    branch: str
    backup_branch: str
    user_branch: str | None
    base_commit: str
    judged: bool


@dataclass(frozen=True)
class Calibrated:
    """What readiness found, and how the baseline scored."""

    setup: Setup
    one_shot: bool = False
    score: float | None = None
    noise: Noise | None = None
    samples: tuple[Pair, ...] = ()
    metrics: dict[str, float] = field(default_factory=dict)
    resources: Resources | None = None
    machine: dict[str, object] = field(default_factory=dict)
    case_values: dict[str, float] = field(default_factory=dict)
    case_texts: dict[str, str] = field(default_factory=dict)
    objectives: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class BestChecked:
    """On resuming: the last kept commit that still passes, and how it scores now."""

    commit: str
    score: float | None = None
    # By experiment id: why each of the keeps after that commit fails now.
    failures: dict[str, str] = field(default_factory=dict)
    case_values: dict[str, float] = field(default_factory=dict)


class SessionStarted(NamedTuple):
    mode: Mode
    stop: Stop
    # A digest of the rules by which candidates are judged.
    rules: str = ""


class SessionEnded(NamedTuple):
    pass


class Spent(NamedTuple):
    cost_usd: float
    experiment: int | None = None


class Hint(NamedTuple):
    text: str


class Note(NamedTuple):
    """What an agent wrote down for later experiments."""

    text: str
    experiment: int


@dataclass(frozen=True)
class Hotspot:
    """A function or a line, and its share of the time. `place` is from the project folder, if it is inside it."""

    name: str
    place: str
    share: float
    in_scope: bool = False


@dataclass(frozen=True)
class Profiled:
    commit: str
    functions: tuple[Hotspot, ...] = ()
    lines: tuple[Hotspot, ...] = ()
    # The share of start-up and imports, where the profiler can tell.
    startup: float | None = None
    # What the user's own `profile` command printed, or why there is no profile.
    text: str = ""


class Decided(NamedTuple):
    experiment: Experiment


@dataclass(frozen=True)
class RunFinished:
    reason: StopReason
    detail: str = ""
    verified: Gain | None = None
    holdout: Gain | None = None
    last_holding: int | None = None
    # From the verification's samples: time, memory and each metric, as [baseline, best].
    moved: dict[str, list[float]] = field(default_factory=dict)


Record = (
    RunStarted
    | Calibrated
    | BestChecked
    | SessionStarted
    | SessionEnded
    | Spent
    | Hint
    | Note
    | Profiled
    | Decided
    | RunFinished
)

_HOTSPOT = Schema(Hotspot, "name place share in_scope")
_SCHEMAS: dict[str, Schema[Any]] = {
    "run_started": Schema(RunStarted, "run_id name goal branch backup_branch user_branch base_commit judged"),
    "calibrated": Schema(
        Calibrated,
        "plan=setup one_shot score noise samples metrics resources machine case_values case_texts objectives",
        plan=SETUP,
        noise=NOISE,
        samples=PAIR,
        resources=RESOURCES,
    ),
    "best_checked": Schema(BestChecked, "commit score failures case_values"),
    "session_started": Schema(SessionStarted, "mode stop rules", stop=STOP),
    "session_ended": Schema(SessionEnded, ""),
    "spent": Schema(Spent, "experiment cost_usd"),
    "hint": Schema(Hint, "text"),
    "note": Schema(Note, "text experiment"),
    "profiled": Schema(Profiled, "commit functions lines startup text", functions=_HOTSPOT, lines=_HOTSPOT),
    "experiment": Schema(Decided, "experiment", experiment=EXPERIMENT),
    "run_finished": Schema(
        RunFinished, "reason detail verified holdout last_holding moved", verified=GAIN, holdout=GAIN
    ),
}


def encode(record: Record) -> Json:
    kind = next(kind for kind, schema in _SCHEMAS.items() if schema.make is type(record))
    return {"format": FORMAT, "type": kind, **_SCHEMAS[kind].dump(record)}


def decode(stored: Json) -> Record | None:
    """None for a type of record that a later release has added."""
    schema = _SCHEMAS.get(stored["type"])
    return schema.load(stored) if schema else None
