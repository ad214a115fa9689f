"""The journal's records, and the form in which each is stored."""

from dataclasses import dataclass, field
from typing import Literal

from msgspec import Struct

from autoimprove.journal.experiment import Experiment, Resources
from autoimprove.journal.schema import Json, dump, load
from autoimprove.journal.setup import Setup
from autoimprove.spec.goal import Goal, Stop
from autoimprove.stats.evidence import Gain, Noise, Pair

# New keys and new types of record leave this alone. It rises only when an old key changes its meaning.
FORMAT = 1

StopReason = Literal["rounds", "target", "stale", "budget", "cost", "stuck", "stopped", "provider_failed"]
Mode = Literal["headless", "step"]


class RunStarted(Struct, frozen=True):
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


class SessionStarted(Struct, frozen=True):
    mode: Mode
    stop: Stop
    # A digest of the rules by which candidates are judged.
    rules: str = ""


class SessionEnded(Struct, frozen=True):
    pass


class Spent(Struct, frozen=True):
    cost_usd: float
    experiment: int | None = None


class Hint(Struct, frozen=True):
    text: str


class Note(Struct, frozen=True):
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


class Decided(Struct, frozen=True):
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

_TYPES: dict[str, type[Record]] = {
    "run_started": RunStarted,
    "calibrated": Calibrated,
    "best_checked": BestChecked,
    "session_started": SessionStarted,
    "session_ended": SessionEnded,
    "spent": Spent,
    "hint": Hint,
    "note": Note,
    "profiled": Profiled,
    "experiment": Decided,
    "run_finished": RunFinished,
}
_NAMES = {kind: name for name, kind in _TYPES.items()}


def encode(record: Record) -> Json:
    return {"format": FORMAT, "type": _NAMES[type(record)], **dump(record)}


def decode(stored: Json) -> Record | None:
    """None for a type of record that a later release has added."""
    kind = _TYPES.get(stored["type"])
    return load(stored, kind) if kind else None
