"""What is sent to a node, and what comes back besides a job's result."""

from dataclasses import dataclass, field
from typing import Any

from autoimprove.measure.job import Job
from autoimprove.system.checkout_config import Origin


@dataclass(frozen=True)
class JobRequest:
    # Its commits are snapshots: no history, and no holdout files unless it runs the holdout.
    job: Job[Any]
    # The user's project. Its paths exist only on a node that shares its disk, or is the same machine.
    key: str
    prefix: str
    origin: Origin
    # Both sides, as a git bundle on top of the base snapshot.
    bundle: bytes
    # What a node has measured is trusted for as long as this stays the same.
    session: str
    # For the holdout: its files that are not in git, by path.
    ignored_holdout: dict[str, bytes]


@dataclass(frozen=True)
class Unfit:
    """The node is at fault, so the candidate gets no verdict from it."""

    reason: str


@dataclass(frozen=True)
class Done:
    """A job's result, what its commands said they spent, and where its time went."""

    result: Any
    spent_usd: float = 0.0
    seconds: dict[str, float] = field(default_factory=dict)
