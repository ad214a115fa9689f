"""Choosing the best sandbox that works on this machine."""

import os
from functools import cache

from autoimprove.errors import NotReady
from autoimprove.execute import bubblewrap, landlock, sandbox_advice, seatbelt
from autoimprove.execute.executor import MARKER, Executor
from autoimprove.execute.unconfined import Unconfined

__all__ = ["MARKER", "available", "executor_for"]


def executor_for(sandbox: str, *, real_owners: bool = False) -> Executor:
    """For a value of the key `sandbox`. Raises NotReady rather than let a command run unconfined.

    With `real_owners`, one in which other users' files keep their owner, if there is such a one.
    """
    if sandbox == "off":
        return Unconfined()
    if not (best := available()):
        cause, remedy = _why_no_bubblewrap(os.environ.get("PATH"))
        raise NotReady(
            f"There is no sandbox to run commands in: {cause}, and this system has no Landlock.",
            f"{remedy}\nOr set `sandbox: off` under ## Check, and the agent can change all that you can.",
        )
    if real_owners and isinstance(best, bubblewrap.Bubblewrap) and os.geteuid():
        return landlock.find("") or best
    return best


def available() -> Executor | None:
    return _best(os.environ.get("PATH"))


@cache
def _best(path: str | None) -> Executor | None:
    for found in (bubblewrap.find(path), seatbelt.find(path)):
        if found and not isinstance(found, str):
            return found
    cause, remedy = _why_no_bubblewrap(path)
    return landlock.find(f"{cause[0].upper()}{cause[1:]}. {remedy}")


def _why_no_bubblewrap(path: str | None) -> tuple[str, str]:
    errors = [found for found in (bubblewrap.find(path), seatbelt.find(path)) if isinstance(found, str)]
    return sandbox_advice.why_blocked(errors[0]) if errors else sandbox_advice.why_missing()
