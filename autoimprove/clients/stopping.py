"""Ending a run from outside, whichever mode it is in, and whether or not its engine is alive."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager, closing

from autoimprove.clients.step import marker
from autoimprove.clients.step.lifecycle import end_step_mode
from autoimprove.engine import user_hooks
from autoimprove.engine.finishing import finish
from autoimprove.engine.housekeeping import recover
from autoimprove.engine.resuming import confirmed
from autoimprove.engine.run import Parts, Run
from autoimprove.journal.file import load_state
from autoimprove.journal.live import Observer
from autoimprove.journal.state import RunState
from autoimprove.measure.job import Context
from autoimprove.readiness.plan import Preparer
from autoimprove.system.project import Project
from autoimprove.system.store import Store
from autoimprove.system.working_tree import Tell


def stop_engine(store: Store) -> None:
    """Ask the process that holds the project to end, and wait for that."""
    while store.is_locked():
        store.stop_request.touch()
        time.sleep(0.1)


def finish_abandoned(
    store: Store,
    tell: Tell,
    preparer_of: Callable[[RunState], Preparer],
    observing: Callable[[], AbstractContextManager[Observer]],
) -> None:
    """Finish a run that no process is working on: an open one in step mode, or one that was interrupted."""
    if marker.find(str(store.project_folder)):
        with store.lock():
            end_step_mode(Project.of(store), tell)
    if not (state := load_state(store)) or state.stop_reason:
        return
    preparer = preparer_of(state)
    project = preparer.project
    with project.store.lock():
        state = load_state(store) or state
        spec = confirmed(preparer, state)
        recover(project)
        with observing() as observer, closing(Run(project, spec, state, Parts(observer=observer))) as run:
            finish(run)
    user_hooks.notify(project, spec, state, Context(notice=tell))
