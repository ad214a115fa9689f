"""The journal's records, and the form in which each is stored."""

from typing import Literal, get_args

from msgspec import Struct, field

from autoimprove.journal.baseline import Baseline
from autoimprove.journal.experiment import Experiment
from autoimprove.journal.profile import Profiled
from autoimprove.journal.schema import Json, dump, load
from autoimprove.journal.setup import Setup
from autoimprove.journal.verdict import Fault, Recheck, Verification
from autoimprove.spec.goal import Goal, Stop
from autoimprove.structs import replaceable

# New keys and new types of record leave this alone. It rises only when an old key changes its meaning.
FORMAT = 2

StopReason = Literal["rounds", "target", "stale", "budget", "cost", "stuck", "stopped", "provider_failed"]
Mode = Literal["headless", "step"]


class RunStarted(Struct, frozen=True, tag="run_started"):
    run_id: str
    name: str
    goal: Goal
    branch: str
    backup_branch: str
    user_branch: str | None
    base_commit: str
    judged: bool


class Calibrated(Struct, frozen=True, tag="calibrated"):
    """What readiness found, and how the baseline scored."""

    setup: Setup
    baseline: Baseline = field(default_factory=Baseline)


class Rebased(Struct, frozen=True):
    """The user's HEAD has moved, and is the run's base from here on."""

    setup: Setup
    baseline: Baseline
    user_branch: str | None
    # Of all the changes ever kept, the ids of those that HEAD has, or had and took out. The rest are replayed.
    merged: tuple[int, ...] = ()
    reverted: tuple[int, ...] = ()


class NightStarted(Struct, frozen=True, tag="night_started"):
    """A finished run goes on. It is one record, so that a crash cannot leave it half begun."""

    # Whether the stop rules count from here, and not over the whole run.
    afresh: bool
    rebased: Rebased | None = None


class Withdrawn(Struct, frozen=True, tag="withdrawn"):
    """A kept change fails. Those that were kept after it are to be replayed without it."""

    experiment: int
    fault: Fault


class Replayed(Struct, frozen=True, tag="replayed"):
    """A kept change, as it was judged again on another parent. It takes the place of the earlier record."""

    experiment: Experiment
    # Whether `case_values` holds only those that differ from the best's.
    cases_as_changes: bool = False


class BestChecked(Struct, frozen=True, tag="best_checked"):
    """On resuming: the last kept commit that still passes, and how it scores now."""

    commit: str
    score: float | None = None
    # By experiment id: why each of the keeps after that commit fails now.
    failures: dict[int, str] = {}
    case_values: dict[str, float] = {}


class SessionStarted(Struct, frozen=True, tag="session_started"):
    mode: Mode
    stop: Stop
    # A digest of the rules by which candidates are judged.
    rules: str = ""


class SessionEnded(Struct, frozen=True, tag="session_ended"):
    pass


class Spent(Struct, frozen=True, tag="spent"):
    cost_usd: float
    experiment: int | None = None


class Hint(Struct, frozen=True, tag="hint"):
    text: str


class Note(Struct, frozen=True, tag="note"):
    """What an agent wrote down for later experiments."""

    text: str
    experiment: int


class Decided(Struct, frozen=True, tag="experiment"):
    experiment: Experiment
    cases_as_changes: bool = False


@replaceable
class RunFinished(Verification, frozen=True, tag="run_finished"):
    reason: StopReason
    detail: str = ""


Record = (
    RunStarted
    | Calibrated
    | NightStarted
    | Withdrawn
    | Replayed
    | BestChecked
    | SessionStarted
    | SessionEnded
    | Spent
    | Hint
    | Note
    | Profiled
    | Decided
    | RunFinished
    | Recheck
)

# A record's `tag` is stored as its `type`.
_TYPES: dict[object, type[Record]] = {kind.__struct_config__.tag: kind for kind in get_args(Record)}


def encode(record: Record) -> Json:
    return {"format": FORMAT, **dump(record)}


def decode(stored: Json) -> Record | None:
    """None for a type of record that a later release has added."""
    kind = _TYPES.get(stored["type"])
    return load(stored, kind) if kind else None
