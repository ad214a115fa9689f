"""`<home>/fleet/`: what was started, who is still running, and the logs.

Whether something runs is always told by a file lock, which the kernel frees, so no record can go stale.
"""

import fcntl
import hashlib
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import msgspec

from autoimprove.errors import AutoimproveError, NotReady
from autoimprove.extras.fleet.config import Entry, Fleet
from autoimprove.system.files import read_json, write_json
from autoimprove.system.project import home
from autoimprove.system.secrets import redact
from autoimprove.system.store import try_lock
from autoimprove.text import printable

FORMAT = 1


class ProjectState:
    """One project's files in the fleet. They go by its folder, so they outlast edits to the YAML file."""

    def __init__(self, place: Path) -> None:
        self.place = place
        self.output = place / "output.log"
        self.stop_request = place / "stop"
        self._lock = place / "lock"
        self._record = place / "start.json"

    def claim(self) -> IO[str] | None:
        """The lock, to be inherited by the project's process. None if one is running."""
        self.place.mkdir(parents=True, exist_ok=True)
        return _take(self._lock)

    @property
    def running(self) -> bool:
        try:
            with self._lock.open() as handle:
                return not try_lock(handle.fileno(), fcntl.LOCK_SH)
        except OSError:
            return False

    def note(self, entry: Entry, *, error: AutoimproveError | None = None, pid: int | None = None) -> None:
        """Record how the latest start stands."""
        failure = {"error": redact(error.message), "remedy": redact(error.remedy)} if error else {}
        write_json(self._record, {"folder": str(entry.folder), "at": time.time(), "pid": pid, **failure})

    def noted(self) -> dict[str, Any]:
        stored = read_json(self._record)
        return stored if isinstance(stored, dict) else {}


class Base:
    def __init__(self) -> None:
        self.folder = home() / "fleet"
        self.log = self.folder / "fleet.log"
        # The start hook looks for this file. It names the YAML file that asked for it.
        self.autostart = self.folder / "autostart"
        self._rested = self.folder / "autostart-rests"
        self._roster = self.folder / "roster.json"

    def project_state(self, entry: Entry) -> ProjectState:
        goal = os.fsencode(entry.folder / entry.goal.removesuffix("improve.md"))
        return ProjectState(self.folder / "projects" / hashlib.sha256(goal).hexdigest()[:16])

    def project_states(self) -> list[ProjectState]:
        return [ProjectState(place) for place in self.folder.glob("projects/*")]

    @property
    def running(self) -> bool:
        return any(project_state.running for project_state in self.project_states())

    @contextmanager
    def starting(self) -> Iterator[None]:
        self.folder.mkdir(parents=True, exist_ok=True)
        if not (lock := _take(self.folder / "start.lock")):
            raise NotReady("The fleet is being started elsewhere.", "See `autoimprove fleet status`.")
        with lock:
            yield

    def save_roster(self, fleet: Fleet) -> None:
        """Keep the fleet as it was started, so that a half-edited YAML file disturbs nothing that runs."""
        # A command may hold a secret, and no running project needs its benchmarks.
        projects = tuple(replace(each, benchmarks=()) for each in fleet.projects)
        roster = msgspec.to_builtins(replace(fleet, projects=projects), enc_hook=str)
        write_json(self._roster, {"format": FORMAT, **roster})

    def roster(self) -> Fleet | None:
        stored = read_json(self._roster)
        if not isinstance(stored, dict) or stored.get("format") != FORMAT:
            return None
        return msgspec.convert(stored, Fleet, dec_hook=lambda _, path: Path(path))

    def tell(self, name: str, text: str) -> None:
        """Add to the combined log, in one write so that the projects' lines never mix."""
        stamp = time.strftime("%Y-%m-%d %H:%M:%S")
        lines = "".join(f"{stamp} {name}: {line}\n" for line in printable(redact(text)).splitlines())
        with self.log.open("ab", buffering=0) as log:
            log.write(lines.encode())

    def autostart_file(self) -> Path | None:
        named = read_json(self.autostart)
        return Path(named) if isinstance(named, str) else None

    def set_autostart(self, fleet: Fleet) -> None:
        if fleet.autostart:
            write_json(self.autostart, str(fleet.file))
        elif self.autostart_file() in (None, fleet.file):
            self.autostart.unlink(missing_ok=True)

    def rest_autostart(self) -> None:
        """No automatic start until tomorrow."""
        write_json(self._rested, time.strftime("%Y-%m-%d"))

    @property
    def autostart_rests(self) -> bool:
        return bool(read_json(self._rested) == time.strftime("%Y-%m-%d"))


def _take(path: Path) -> IO[str] | None:
    handle = path.open("a")
    # A reader's probe holds a lock for an instant.
    for _ in range(10):
        if try_lock(handle.fileno(), fcntl.LOCK_EX):
            return handle
        time.sleep(0.02)
    handle.close()
    return None
