"""Naming temporary checkouts, and deleting those that nobody needs any more."""

import os
import secrets
from contextlib import suppress

import psutil

from autoimprove.system import layer_store
from autoimprove.system.checkout_config import REVEALED
from autoimprove.system.files import remove
from autoimprove.system.project import Project

# What is known of each tree, which merging uses after the run.
RESULTS = "results"
# The files that show an agent every earlier experiment. A long run would take seconds to write them again.
_HISTORY = "history"


def temporary_name() -> str:
    """A name for a checkout that this process will delete. All have the same length."""
    return f"t{os.getpid():07}-{secrets.token_hex(3)}"


def remove_abandoned(project: Project) -> None:
    """Delete the temporary checkouts of processes that were killed."""
    for folder in (*project.area.glob("t*-*"), *project.area.glob(f"{REVEALED}/t*-*")):
        if folder.name[1:8].isdecimal() and not psutil.pid_exists(int(folder.name[1:8])):
            remove(folder)
    layer_store.remove_ownerless()


def remove_workspaces(project: Project) -> None:
    """Delete all but the temporary checkouts of live processes, such as a `verify` beside the run."""
    for folder in project.area.glob("*"):
        if folder.name not in (REVEALED, RESULTS, _HISTORY) and not folder.match("t*-*"):
            remove(folder)
    remove_abandoned(project)
    for folder in (project.area / REVEALED, project.area):
        with suppress(OSError):
            folder.rmdir()
