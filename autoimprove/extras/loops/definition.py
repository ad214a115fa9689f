"""What a loop file says."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from autoimprove.spec.grants import Grant

Trigger = Literal["pre-commit", "post-edit"]
TRIGGERS: tuple[Trigger, ...] = get_args(Trigger)
DEFAULT_ROUNDS = 10


@dataclass(frozen=True)
class Definition:
    name: str
    path: Path
    command: str
    goal: str = "the command passes"
    exit_when: str = ""
    rounds: int | None = None
    cost_usd: float | None = None
    budget_s: float | None = None
    timeout_s: float | None = None
    scope: tuple[str, ...] = ()
    protect: tuple[str, ...] = ()
    setup: str | None = None
    allow: tuple[Grant, ...] = ()
    sandbox: Literal["auto", "strict", "off"] | None = None
    provider: str | None = None
    agent_command: str | None = None
    trigger: Trigger | None = None
    remote: str | None = None
    notes: str = ""
