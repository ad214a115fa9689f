"""What a run aims at, and when it stops: all of improve.md that a reader of the journal needs."""

from typing import Final, Literal

from msgspec import Struct

from autoimprove.structs import replaceable

Goal = Literal["lower", "higher", "pass"]

PASS: Final = "pass"
DEFAULT_STALE = 20


@replaceable
class Stop(Struct, frozen=True):
    budget_s: float | None = None
    rounds: int | None = None
    target: float | None = None
    stale: int | None = None
    cost_usd: float | None = None
    # None steers, after pausing for a hint where there is a terminal.
    stuck: Literal["steer", "pause", "stop"] | None = None
    # A command. It may hold a secret address, so it is never stored.
    notify: str | None = None

    @property
    def unbounded(self) -> bool:
        return all(
            rule is None for rule in (self.budget_s, self.rounds, self.target, self.stale, self.cost_usd)
        )
