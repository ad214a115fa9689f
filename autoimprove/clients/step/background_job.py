"""Work that may outlast a chat tool's time limit. It goes on in the background, holding the project's lock."""

import os
import signal
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from autoimprove.agent.provider import Proposal
from autoimprove.errors import AutoimproveError, Cancelled
from autoimprove.journal.schema import dump, load
from autoimprove.system import background
from autoimprove.system.files import read_json, write_json
from autoimprove.system.secrets import redact_within
from autoimprove.system.signals import interruptible
from autoimprove.system.store import Store

_CLEARING_UP_S = 60.0


@dataclass
class BackgroundJob:
    """On record from before the first file is touched until its outcome has been reported."""

    run_id: str
    # None when only the run's end is left to do.
    experiment: int | None = None
    # The commit that the files rest on. Whatever else they hold is in `copy`, or must be saved.
    known: str = ""
    # The folder with the edits that are being judged, if there are any.
    copy: str | None = None
    title: str = ""
    reasoning: str = ""
    supersedes: list[int] = field(default_factory=list)
    follow_up: str = ""
    # Whether the checkout holds what it should, so that any edit found there is a new one.
    settled: bool = False
    notes: list[str] = field(default_factory=list)
    # The message, remedy and exit code of what went wrong.
    error: tuple[str, str, int] | None = None

    @classmethod
    def read(cls, store: Store) -> "BackgroundJob | None":
        stored = read_json(path_in(store))
        return load(stored, cls) if stored else None

    @property
    def proposal(self) -> Proposal:
        return Proposal(self.title, self.reasoning, tuple(self.supersedes), follow_up=self.follow_up)

    def write(self, store: Store) -> None:
        write_json(path_in(store), redact_within(dump(self)))

    def raise_error(self) -> None:
        if self.error:
            failure = AutoimproveError(*self.error[:2])
            failure.exit_code = self.error[2]
            raise failure


def forget(store: Store) -> None:
    path_in(store).unlink(missing_ok=True)


def wait_for_lock(store: Store, deadline: float) -> bool:
    """Whether the project became free in time."""
    while store.is_locked():
        if time.monotonic() >= deadline:
            return False
        time.sleep(0.02)
    return True


def run_in_background(store: Store, job: BackgroundJob, work: Callable[[], None]) -> None:
    """The caller holds the lock. A fork inherits it, so there is no moment at which the project is free."""
    job.write(store)
    store.name_holder(background.detach(lambda: _carry_out(store, job, work), store.log))


def interrupt(store: Store) -> None:
    """Pass a signal on to the job, and wait until it has cleared up."""
    if holder := store.holder():
        with suppress(ProcessLookupError):
            os.kill(holder, signal.SIGTERM)
        wait_for_lock(store, time.monotonic() + _CLEARING_UP_S)


def _carry_out(store: Store, job: BackgroundJob, work: Callable[[], None]) -> None:
    try:
        with interruptible():
            store.name_holder(os.getpid())
            work()
    except (KeyboardInterrupt, Cancelled):
        return
    except AutoimproveError as error:
        job.error = (error.message, error.remedy, error.exit_code)
    except OSError as error:
        job.error = (str(error), "Mend that, then run the same command again.", 1)
    except Exception as error:
        os.write(2, traceback.format_exc().encode())
        job.error = (f"{type(error).__name__}: {error}", f"The details are in {store.log}.", 1)
    job.write(store)


def path_in(store: Store) -> Path:
    return store.folder / "try.json"
