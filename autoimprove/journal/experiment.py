"""One experiment: what was tried and what came of it."""

import time
from collections.abc import Iterable
from typing import Any

from msgspec import field

from autoimprove.journal.schema import dump
from autoimprove.journal.verdict import KEPT, Findings, Status
from autoimprove.structs import replaceable
from autoimprove.text import some


@replaceable
class Experiment(Findings, frozen=True):
    id: int
    title: str
    status: Status
    reason: str = ""
    commit: str | None = None
    # The plain change in the score, so negative is good under `goal: lower`.
    delta_pct: float | None = None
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
    tokens_in: int | None = None
    tokens_out: int | None = None
    # The near misses that this experiment joins.
    bundles: tuple[int, ...] = ()
    # The provider's own notes, handed back to it in later experiments.
    data: dict[str, Any] = field(default_factory=dict)
    # The experiment that it was made from; 0 for the baseline.
    parent_id: int | None = None
    # The commit that it was held against.
    reference: str | None = None
    lines_changed: int | None = None
    # What the agent means to do next, if it called this a first step.
    follow_up: str = ""
    # The experiments that this one judges again.
    retries: tuple[int, ...] = ()

    @property
    def kept(self) -> bool:
        return self.status in KEPT

    def to_json(self) -> dict[str, Any]:
        document: dict[str, Any] = dump(self)
        return document


def numbered(ids: Iterable[int], most: int = 5) -> str:
    """As in `#3, #7 and 2 more`."""
    return some([f"#{each}" for each in ids], most)


def timestamp() -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
