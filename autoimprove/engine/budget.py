"""The time and the money that a run has used, against what it may."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from autoimprove.engine.stopping import stop_reason
from autoimprove.journal.records import StopReason
from autoimprove.journal.state import RunState
from autoimprove.system import clock


@dataclass(frozen=True)
class ExternalLimits:
    """Limits on one session. They are not journalled, so a run that one of them ended goes on at the next start."""

    seconds: float | None = None
    # What is left of a cap that other runs draw on too.
    dollars_left: Callable[[], float] | None = None
    # For the user, once either is used up.
    out_of_time: str = ""
    out_of_money: str = ""
    # A file that asks the run to stop, besides its own.
    stop_request: Path | None = None


class Budget:
    def __init__(self, state: RunState, limits: ExternalLimits) -> None:
        self.limits = limits
        self._state = state
        self._earlier_s = self._opened_at_s = state.duration_s
        self._started: float | None = None
        self._pauses = 0
        self._lock = threading.RLock()

    def start(self, already_s: float = 0.0) -> None:
        """Count running time from now, plus time that passed while no process was counting."""
        with self._lock:
            self._earlier_s, self._started = self.elapsed_s + already_s, clock.now()

    def stop(self) -> None:
        with self._lock:
            self._earlier_s, self._started = self.elapsed_s, None

    @contextmanager
    def paused(self) -> Iterator[None]:
        self._pause(+1)
        try:
            yield
        finally:
            self._pause(-1)

    def _pause(self, step: int) -> None:
        with self._lock:
            if self._started is not None:
                self.start()
            self._pauses += step

    @property
    def elapsed_s(self) -> float:
        with self._lock:
            if self._started is None or self._pauses:
                return self._earlier_s
            return self._earlier_s + clock.now() - self._started

    def stop_reason(self) -> StopReason | None:
        if own := stop_reason(self._state, self._state.stop_rules, self.elapsed_s):
            return own
        return "cost" if self.dollars_left() == 0 else "budget" if self.out_of_time() else None

    def stop_detail(self, reason: StopReason) -> str:
        """Names the external limit, where that and no rule of the run's own ended it."""
        if stop_reason(self._state, self._state.stop_rules, self.elapsed_s) == reason:
            return ""
        return {"cost": self.limits.out_of_money, "budget": self.limits.out_of_time}.get(reason, "")

    def out_of_time(self) -> bool:
        own, allowed = self._state.stop_rules.budget_s, self.limits.seconds
        if own is not None and self.elapsed_s - self._state.counted_from.seconds >= own:
            return True
        return allowed is not None and self.elapsed_s - self._opened_at_s >= allowed

    def dollars_left(self) -> float | None:
        """Under the tighter of the run's own cap and the shared one. None if there is neither."""
        cap, shared = self._state.stop_rules.cost_usd, self.limits.dollars_left
        left = [] if cap is None else [cap - self._state.used.cost_usd]
        left += [shared()] if shared else []
        return max(0.0, min(left)) if left else None
