"""Finding the run that a command is about."""

from pathlib import Path

from autoimprove.core.errors import NotReady
from autoimprove.core.state import RunState
from autoimprove.system.store import Store


def require_run() -> tuple[Store, RunState]:
    """The run in this folder, or in the closest one above it."""
    store = Store.nearest(Path.cwd())
    if state := store.load():
        return store, state
    if store.is_locked():
        raise NotReady("The run is still being set up.", "Follow it with `autoimprove watch`.")
    raise NotReady(
        f"There is no run in {store.project_folder}.",
        "Start one with `autoimprove`, or go to the folder where one was started.",
    )
