"""Ends the processes that autoimprove started, including those that left their process group."""

import itertools
import os
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

# Every child inherits this variable, which is how a daemonised one is recognised.
TAG = "AUTOIMPROVE_PROCESS"
# macOS shows no other process's environment.
READS_ENVIRONMENTS = sys.platform == "linux"
_GRACE_S = 2.0
_EXEC_S = 0.5
_MOST_SEARCHES = 5
_serial = itertools.count()
# The process groups of the commands that are running, and the owners that any has run for.
_leaders: set[int] = set()
_owners: set[str] = set()


def new_tag(owner: str) -> str:
    _owners.add(owner)
    return f"{owner}:{os.getpid()}:{next(_serial):08}"


@contextmanager
def watching(leader: int) -> Iterator[None]:
    _leaders.add(leader)
    try:
        yield
    finally:
        _leaders.discard(leader)


@contextmanager
def paused() -> Iterator[None]:
    """Hold every running command still, with all that it has started."""
    family = [process for leader in list(_leaders) for process in _family(leader)]
    _signal(family, signal.SIGSTOP)
    try:
        yield
    finally:
        _signal(family, signal.SIGCONT)


def end_own() -> None:
    """End every command that this process has started, whichever thread is waiting for it."""
    _end([process for leader in list(_leaders) for process in _family(leader)])
    for owner in list(_owners):
        _end_tagged(f"{owner}:{os.getpid()}:")


def end_tree(leader: int, tag: str, *, running: bool, contained: bool = False) -> None:
    """End a command's process group, its descendants, and everything that carries its tag."""
    if contained and not running and _left_nothing(leader):
        return
    family = _family(leader) if running else []
    # The group goes first, so that nobody slips out of it after the search.
    _signal_group(leader, signal.SIGTERM)
    _end(family)
    _end_tagged(tag, newer_than=leader)
    _signal_group(leader, signal.SIGKILL)
    if contained:  # The namespace's first process ends only once the kernel has ended all the others.
        _end(list(_group(leader)))


class Descendants:
    """Remembers a command's processes while it runs, for systems where their environment cannot be read."""

    def __init__(self, leader: int) -> None:
        self._seen = set(_family(leader)[:1]) if not READS_ENVIRONMENTS else set()

    def look(self) -> None:
        """One that has left the family is still followed, so its own children are found too."""
        self._seen = set(filter(_alive, self._seen))
        unvisited = set(self._seen)
        while unvisited:
            family = _family(unvisited.pop().pid)
            self._seen.update(family)
            unvisited.difference_update(family)

    def end(self) -> None:
        self.look()
        _end(list(self._seen))


def end_leftovers(owner: str) -> None:
    """End what a killed engine left running. The caller must hold the owner's lock."""
    _end_tagged(f"{owner}:")


def _group(leader: int) -> Iterator[psutil.Process]:
    for pid in psutil.pids():
        with suppress(OSError, psutil.Error):
            if os.getpgid(pid) == leader:
                yield psutil.Process(pid)


def _left_nothing(leader: int) -> bool:
    """Whatever is left in a process namespace is a child of its first process, which is in the leader's group."""
    for member in _group(leader):
        with suppress(OSError):
            if Path(f"/proc/{member.pid}/task/{member.pid}/children").read_text():
                return False
    return os.path.exists("/proc/thread-self/children")


def _end_tagged(prefix: str, newer_than: int = 0) -> None:
    """Search again after each catch, since a process may have forked while it was being ended."""
    for _ in range(_MOST_SEARCHES):
        if not (found := list(_tagged(prefix, newer_than))):
            return
        _end(found)


def _tagged(prefix: str, newer_than: int) -> Iterator[psutil.Process]:
    pids = psutil.pids()
    # Ids only grow until they wrap around, so older processes need not be read after each command.
    if newer_than and _newest_pid() >= newer_than:
        pids = [pid for pid in pids if pid > newer_than]
    for pid in pids:
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if pid != os.getpid() and _environment(process).get(TAG, "").startswith(prefix):
                yield process


def _environment(process: psutil.Process) -> dict[str, str]:
    """In the middle of an exec it reads as empty, as does the command line, so that is waited out."""
    deadline = time.monotonic() + _EXEC_S
    while not (environment := process.environ()) and time.monotonic() < deadline:
        if process.cmdline() or not process.exe():  # A kernel thread has no program.
            return process.environ()
        time.sleep(0.001)
    return environment


def _newest_pid() -> int:
    try:
        with open("/proc/loadavg") as load:
            return int(load.read().split()[-1])
    except (OSError, ValueError, IndexError):
        return 0


def _end(processes: list[psutil.Process]) -> None:
    for signum in (signal.SIGTERM, signal.SIGKILL):
        _signal(processes, signum)
        deadline = time.monotonic() + _GRACE_S
        while (processes := [each for each in processes if _alive(each)]) and time.monotonic() < deadline:
            time.sleep(0.01)


def _family(leader: int) -> list[psutil.Process]:
    try:
        root = psutil.Process(leader)
        return [root, *root.children(recursive=True)]
    except psutil.Error:
        return []


def _signal(processes: list[psutil.Process], signum: int) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.send_signal(signum)


def is_alive(pid: int) -> bool:
    return any(map(_alive, _family(pid)[:1]))


def _alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def _signal_group(leader: int, signum: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signum)
