"""Starting and stopping the projects' background processes."""

import os
import time
from collections.abc import Callable

from autoimprove.extras.fleet.base import Base
from autoimprove.extras.fleet.config import Entry
from autoimprove.system import background
from autoimprove.system.project import home


def spawn(base: Base, entry: Entry) -> bool:
    """Start the project's process, unless it has one.

    Never under tmux: its server would lend an old environment with other keys, and closing it would end the run.
    """
    project_state = base.project_state(entry)
    if not (lock := project_state.claim()):
        return False
    with lock:
        project_state.stop_request.unlink(missing_ok=True)
        project_state.note(entry)
        project_state.output.write_bytes(b"")
        os.set_inheritable(lock.fileno(), True)
        env = {"AUTOIMPROVE_HOME": str(home()), "PYTHONUNBUFFERED": "1"}
        background.detach(
            background.command("fleet", "work", entry.name, cwd=entry.folder, env=env), project_state.output
        )
    return True


def stop_all(base: Base, on_waiting: Callable[[int], None]) -> None:
    """Ask each to verify what it gained and end, and wait for that."""
    running = [project_state for project_state in base.project_states() if project_state.running]
    for project_state in running:
        project_state.stop_request.touch()
    if running:
        on_waiting(len(running))
    while any(project_state.running and project_state.stop_request.exists() for project_state in running):
        time.sleep(0.1)
