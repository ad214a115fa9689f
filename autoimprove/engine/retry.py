"""Riding out a provider's outages and usage limits."""

import random
import time
from collections.abc import Callable
from typing import TypeVar

from autoimprove.agent.provider import NoAnswer, ProviderError
from autoimprove.engine.pending import PendingExperiment
from autoimprove.engine.run import Run
from autoimprove.errors import Cancelled
from autoimprove.text import duration, one_line

FIRST_WAIT_S = 2.0
LONGEST_WAIT_S = 300.0
MOST_TRIES = 12
_UNSTATED_RESET_S = 900.0

T = TypeVar("T")


def retry(
    run: Run, pending: PendingExperiment, label: str, call: Callable[[], T], *, fatal_tries: int = 1
) -> T:
    """Repeat `call` until the service answers. Raises ProviderError if it has failed for good."""
    tries = transient = 0
    while True:
        try:
            return call()
        except NoAnswer:
            raise
        except ProviderError as error:
            if error.kind == "fatal" and tries + 1 >= fatal_tries:
                raise
            tries, transient = tries + 1, transient + (error.kind == "transient")
            if transient == MOST_TRIES:
                message = f"Still failing after {MOST_TRIES} tries: {error.message}"
                raise ProviderError(
                    message, error.remedy or "Run the same command once it is back."
                ) from error
            _wait_for_provider(run, pending, label, error, tries)


def _wait_for_provider(
    run: Run, pending: PendingExperiment, label: str, error: ProviderError, tries: int
) -> None:
    limited = error.kind == "limit"
    stated = error.retry_at or (time.time() + _UNSTATED_RESET_S if limited else 0)
    phase = "usage limit" if limited else "provider unavailable"
    notice = f"{label}: {phase} ({one_line(error.message)})."
    back_off(run, pending, tries, phase, notice, not_before=stated + 1)


def back_off(
    run: Run,
    pending: PendingExperiment,
    tries: int,
    phase: str,
    notice: str,
    *,
    not_before: float = 0.0,
) -> None:
    """Wait longer the more tries have failed. Raises Cancelled if the run is over, or ends meanwhile."""
    if run.budget.stop_reason():
        raise Cancelled
    backoff = min(LONGEST_WAIT_S, FIRST_WAIT_S * 2 ** min(tries - 1, 20)) * random.uniform(1, 1.2)
    until = max(time.time() + backoff, not_before)
    when = f"{duration(until - time.time())}, at {time.strftime('%H:%M:%S', time.localtime(until))}"
    run.observer.notice(f"{notice} Retrying in {when}.")
    run.report(pending, phase, until)
    # By the wall clock, which goes on while the machine sleeps.
    while (left := until - time.time()) > 0:
        if run.cancel.wait(min(left, 5.0)):
            raise Cancelled
