"""A sign of life from a readiness step that turns out to be slow."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

from autoimprove.dialog import Reporter
from autoimprove.measure.job import Context

PATIENCE_S = 5.0


def context_for(reporter: Reporter) -> Context:
    """For a job that is done outside a session, while the user looks on."""

    def waiting(holder: str) -> AbstractContextManager[None]:
        return after_a_moment(lambda: reporter.say(f"  Waiting for the machine: {holder} is measuring."), 1.0)

    return Context(notice=reporter.say, waiting=waiting)


def if_slow(reporter: Reporter, doing: str) -> AbstractContextManager[None]:
    """Say what is going on, unless it is soon over. The block must ask no question."""
    return after_a_moment(lambda: reporter.say(f"  {doing} ..."), PATIENCE_S)


@contextmanager
def after_a_moment(tell: Callable[[], None], patience_s: float) -> Iterator[None]:
    def attempt() -> None:
        with suppress(OSError):  # The step's own line will meet a closed output too.
            tell()

    timer = threading.Timer(patience_s, attempt)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()
