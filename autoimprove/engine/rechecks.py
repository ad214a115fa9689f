"""Getting the result of a later `verify` or `finalize` into the journal, where it binds every way of merging."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from autoimprove.engine import starting
from autoimprove.errors import NotReady
from autoimprove.journal.file import load_state
from autoimprove.journal.schema import dump, load
from autoimprove.journal.verdict import Recheck
from autoimprove.system import inbox
from autoimprove.system.project import Project
from autoimprove.system.secrets import redact_within
from autoimprove.system.store import Store

_KIND = "recheck"


def post(project: Project, recheck: Recheck) -> None:
    """For a caller that does not hold the project's lock. Returns once this, or a live run, has recorded it."""
    store = project.store
    request = inbox.post(store, _KIND, redact_within(dump(recheck)))
    while request.exists():
        with suppress(NotReady), store.lock():
            if state := load_state(store):
                take(store, partial(starting.record, project, state))
            request.unlink(missing_ok=True)
        time.sleep(0.05)


def take(store: Store, record: Callable[[Recheck], None]) -> None:
    for file, stored in inbox.waiting(store, _KIND):
        record(load(stored, Recheck))
        file.unlink(missing_ok=True)
