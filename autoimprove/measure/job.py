"""A piece of measuring work, and the runners that decide where it is done."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, field
from typing import ClassVar, Generic, Protocol, TypeVar

from autoimprove.execute.checkout import CheckoutChanged
from autoimprove.journal.setup import Setup
from autoimprove.measure.checkout_pair import CheckoutPair
from autoimprove.measure.sample import Failure
from autoimprove.measure.seconds import Seconds
from autoimprove.spec.model import Check

Result = TypeVar("Result")
_MOST_RETAKES = 3


@dataclass(frozen=True)
class Context:
    """How work reports to whoever asked for it, and hears that it should end."""

    cancel: threading.Event = field(default_factory=threading.Event)
    # Told what is being done, in a few words.
    phase: Callable[[str], None] = lambda phase: None
    # Told what the user should read.
    notice: Callable[[str], None] = lambda text: None
    # Entered while another process has the machine, with that process's description.
    waiting: Callable[[str], AbstractContextManager[None]] = lambda holder: nullcontext()
    experiment: int = 0
    # Stands in for `runs`, for this piece of work.
    most_runs: int | None = None
    # Where the work's time goes. One experiment's jobs share it.
    seconds: Seconds = field(default_factory=Seconds)


@dataclass(frozen=True, kw_only=True)
class Job(ABC, Generic[Result]):
    """All that the work needs besides the two commits' objects. It can be pickled, and so can its result."""

    # Whether it needs checkouts that nothing has run in.
    clean: ClassVar[bool] = False

    # Starts the names of its checkouts. An agent's own commands never run where verdicts are reached.
    pool: ClassVar[str] = "m"

    check: Check
    setup: Setup
    # What the candidate is held against: the best, or the baseline.
    reference: str
    candidate: str
    # Whether its timings need the machine to themselves.
    alone: bool = False
    # Whether it runs `holdout` in place of `run`, in checkouts that have the holdout files.
    holdout: bool = False

    def execute(self, checkouts: CheckoutPair, context: Context) -> Result:
        """In place, work during which the user changed a tracked file is done again."""
        for _ in range(_MOST_RETAKES):
            with suppress(CheckoutChanged):
                return self._execute_once(checkouts, context)
        return self._execute_once(checkouts, context)

    def _execute_once(self, checkouts: CheckoutPair, context: Context) -> Result:
        checkouts.cancel, checkouts.seconds = context.cancel, context.seconds
        checkouts.stage(self.reference, self.candidate)
        try:
            return self.perform(checkouts, context)
        except Failure as failure:
            return self.failed(failure)
        finally:
            checkouts.release()

    @abstractmethod
    def perform(self, checkouts: CheckoutPair, context: Context) -> Result: ...

    @abstractmethod
    def failed(self, failure: Failure) -> Result:
        """The result that stands for a failure."""


class CheckJob(Job[Result | Failure]):
    """A job whose failure is its result."""

    def failed(self, failure: Failure) -> Failure:
        return failure


class Runner(Protocol):
    @property
    def busy(self) -> bool:
        """Whether a job is using checkouts on this machine."""

    def submit(self, job: Job[Result], context: Context) -> Result:
        """Do the job and wait for it. Called from several threads. Raises Cancelled."""

    def serial(self, alone: bool) -> bool:
        """Whether such jobs run one at a time anyway."""
