"""Where an experiment's time goes."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Literal, get_args

from autoimprove.system import clock

Step = Literal["agent", "build", "test", "same", "samples", "coverage", "profile"]


class Seconds:
    """No second counts twice: a build that a sample needs is the build's, and a tool's test is not the agent's."""

    def __init__(self) -> None:
        self._spent: dict[str, float] = dict.fromkeys(get_args(Step), 0.0)
        self._lock = threading.Lock()

    @contextmanager
    def step(self, name: Step) -> Iterator[None]:
        started, before = clock.now(), sum(self._spent.values())
        try:
            yield
        finally:
            inner = sum(self._spent.values()) - before
            self.add({name: max(0.0, clock.now() - started - inner)})

    def add(self, spent: Mapping[str, float]) -> None:
        with self._lock:
            for name, seconds in spent.items():
                self._spent[name] += seconds

    def totals(self) -> dict[str, float]:
        return {name: round(seconds, 3) for name, seconds in self._spent.items()}
