"""Money that the check's commands say they have spent."""

import re
import threading
from collections.abc import Callable

_SPENT = re.compile(
    r"^[ \t]*AUTOIMPROVE_SPENT[ \t]*=[ \t]*\$?((?:\d+\.?\d*|\.\d+)(?:[eE]-\d+)?)[ \t\r]*$", re.M
)
_MOST_DOLLARS = 1e9


class Spending:
    """What is spent before a run exists, as in readiness, is held until there is one to charge."""

    def __init__(self) -> None:
        self.total = 0.0
        self._held = 0.0
        self._charge: Callable[[float], None] | None = None
        self._lock = threading.Lock()

    def read(self, *outputs: str) -> None:
        self.add(sum(float(each) for text in outputs for each in _SPENT.findall(text)))

    def add(self, dollars: float) -> None:
        dollars = min(dollars, _MOST_DOLLARS)
        with self._lock:
            self.total += dollars
            self._held += dollars
            if not self._charge:
                return
            due, self._held = self._held, 0.0
        if due:
            self._charge(due)

    def charge_to(self, charge: Callable[[float], None]) -> None:
        self._charge = charge
        self.add(0.0)
