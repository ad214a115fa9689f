"""Ending a run from outside, whichever mode it is in, and whether or not its engine is alive."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager, closing

from autoimprove.clients.step import marker
from autoimprove.clients.step.lifecycle import end_step_mode
from autoimprove.dialog import Dialog
from autoimprove.engine.housekeeping import recover
from autoimprove.engine.resuming import confirmed_spec
from autoimprove.engine.run import Run
from autoimprove.journal.file import load_state
from autoimprove.journal.live import Observer
from autoimprove.system.project import Project
from autoimprove.system.store import Store


def stop_engine(store: Store) -> None:
    """Ask the process that holds the project to end, and wait for that."""
    while store.is_locked():
        store.stop_request.touch()
        time.sleep(0.1)


def finish_abandoned(
    store: Store, dialog: Dialog, observing: Callable[[], AbstractContextManager[Observer]]
) -> None:
    """Finish a run that no process is working on: an open one in step mode, or one that was interrupted."""
    if marker.find(str(store.project_folder)):
        with store.lock():
            end_step_mode(Project.of(store), dialog.say)
    if not (state := load_state(store)) or state.stop_reason:
        return
    with store.lock():
        project, state = Project.of(store), load_state(store) or state
        spec = confirmed_spec(project, state, dialog)
        recover(project)
        with observing() as observer, closing(Run(project, spec, state, observer)) as run:
            run.finish()
