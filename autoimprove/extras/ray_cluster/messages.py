"""What is sent to a node, and what comes back besides a job's result."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from autoimprove.measure.job import Job
from autoimprove.spec.model import Check
from autoimprove.system import checkout_config


@dataclass(frozen=True)
class Inspection:
    """Asks whether a node has the programs that these checks need. None of the user's commands is run."""

    check: Check


@dataclass(frozen=True)
class Origin:
    """The user's project. Its paths exist only on a node that shares its disk, or is the same machine."""

    key: str
    prefix: str
    paths: checkout_config.Origin

    @property
    def work_tree(self) -> Path:
        return self.paths.work_tree


@dataclass(frozen=True)
class JobRequest:
    # Its commits are snapshots: no history, and no holdout files unless it runs the holdout.
    job: Job[Any]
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
