"""`--every`: starting a loop again and again, under caps that hold for all the starts together."""

import time
from dataclasses import dataclass, replace
from pathlib import Path

from autoimprove.errors import UsageError
from autoimprove.spec.goal import Stop


@dataclass(frozen=True)
class Used:
    iterations: int = 0
    cost_usd: float = 0.0
    seconds: float = 0.0


def require_cap(caps: Stop) -> None:
    if caps.rounds is None and caps.cost_usd is None:
        raise UsageError(
            "--every needs a cap on iterations or cost.",
            "Pass --rounds N or --cost DOLLARS, or add `Max iterations:` or `Max cost:` to the loop.",
        )


def left_after(caps: Stop, used: Used) -> Stop | None:
    """What the next start may use, or None once a cap is reached. A start counts as an iteration at least."""
    left = replace(
        caps,
        rounds=caps.rounds and caps.rounds - max(1, used.iterations),
        cost_usd=caps.cost_usd and round(caps.cost_usd - used.cost_usd, 9),
        budget_s=caps.budget_s and caps.budget_s - used.seconds,
    )
    spent = any(cap is not None and cap <= 0 for cap in (left.rounds, left.cost_usd, left.budget_s))
    return None if spent else left


def wait_until(due: float, stop_request: Path) -> bool:
    """False if asked to stop first. It goes by the wall clock, which runs on while the machine sleeps."""
    while not stop_request.exists():
        if (wait_s := due - time.time()) <= 0:
            return True
        time.sleep(min(wait_s, 0.25))
    return False
