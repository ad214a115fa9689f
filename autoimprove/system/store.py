"""The `.autoimprove/` folder: the files in it, and the lock on it."""

import errno
import fcntl
import os
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

from autoimprove.errors import NotReady

FOLDER = ".autoimprove"
_FULL_DISK_S = 3.0


class Store:
    def __init__(self, project_folder: Path, inner: str = "") -> None:
        """`inner` is a subfolder, for a run that is kept apart from the project's own."""
        self.project_folder = project_folder
        self.inner = inner
        self.folder = project_folder / FOLDER / inner
        self.artifacts = self.folder / "artifacts"
        self.inbox = self.folder / "inbox"
        self.journal = self.folder / "journal.jsonl"
        self.log = self.folder / "run.log"
        self.stop_request = self.folder / "stop"
        self._lock = self.folder / "lock"
        self.live_status = self.folder / "live.json"
        # While the lock is held: the open files, through which a deleted folder can be put back.
        self._held: ExitStack | None = None
        self._open_journal: IO[bytes] | None = None
        self._restoring = threading.Lock()

    @classmethod
    def nearest(cls, start: Path) -> "Store":
        """The store in `start`, or in the closest folder above it within the same repository."""
        for folder in (start, *start.parents):
            if (folder / FOLDER).is_dir():
                return cls(folder)
            if (folder / ".git").exists():
                break
        return cls(start)

    def create(self) -> None:
        ignore = self.project_folder / FOLDER / ".gitignore"
        self.folder.mkdir(parents=True, exist_ok=True)
        # It is empty after a kill in the middle of writing it.
        if not (ignore.exists() and ignore.stat().st_size):
            ignore.write_text("*\n")

    def append_line(self, line: str) -> None:
        """Add to the journal, durably. The caller must hold the lock."""
        self.restore_folder()
        with self.journal.open("a+b", buffering=0) as journal:
            _drop_torn_line(journal.fileno())
            _write_all(journal.fileno(), line.encode() + b"\n")
            os.fsync(journal.fileno())
        self.restore_folder()

    def archive(self, label: str) -> Path:
        """Move the run's files aside. The journal goes last, so a crash leaves the run whole."""
        target = self.folder / "archive" / label
        target.mkdir(parents=True, exist_ok=True)
        for name in ("baseline.json", "experiments", "artifacts", "inbox", self.log.name, self.journal.name):
            if (self.folder / name).exists() and not (target / name).exists():
                (self.folder / name).rename(target / name)
        self._open_journal = None
        return target

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Hold the project. The kernel frees the lock when its holder dies, so none is ever stale."""
        with ExitStack() as held:
            self._take_lock(held)
            self.live_status.unlink(missing_ok=True)
            self.stop_request.unlink(missing_ok=True)
            self._held = held
            try:
                self.restore_folder()
                yield
            finally:
                self._held = self._open_journal = None
                self.live_status.unlink(missing_ok=True)

    def _take_lock(self, held: ExitStack) -> None:
        self.create()
        handle = held.enter_context(self._lock.open("a+"))
        # A reader's probe holds the lock for an instant.
        deadline = time.monotonic() + 0.5
        while not try_lock(handle.fileno(), fcntl.LOCK_EX):
            if time.monotonic() > deadline:
                raise NotReady(
                    f"Another run holds this project (process {self._lock.read_text().strip() or '?'}).",
                    "Follow it with `autoimprove watch`, or end it with `autoimprove stop`.",
                )
            time.sleep(0.02)
        handle.truncate(0)
        handle.write(str(os.getpid()))
        handle.flush()

    def restore_folder(self) -> None:
        """The folder is git-ignored, so `git clean -x` deletes it under a live run. Put it back."""
        with self._restoring:
            if self._held is None:
                return
            self.create()
            if not self._lock.exists():
                self._take_lock(self._held)
            if self._open_journal and not self.journal.exists():
                partial = self.journal.with_suffix(".partial")
                self._open_journal.seek(0)
                partial.write_bytes(self._open_journal.read())
                partial.replace(self.journal)
                self._open_journal = None
            if self._open_journal is None and self.journal.exists():
                self._open_journal = self._held.enter_context(self.journal.open("rb"))

    def name_holder(self, pid: int) -> None:
        """For a fork that has inherited the lock."""
        self._lock.write_text(str(pid))

    def holder(self) -> int | None:
        """The id of the other process that holds the project, if one does."""
        named = self._lock.read_text() if self.is_locked() else ""
        return int(named) if named.isdecimal() and int(named) != os.getpid() else None

    def is_locked(self) -> bool:
        try:
            with self._lock.open() as handle:
                return not try_lock(handle.fileno(), fcntl.LOCK_SH)
        except OSError:
            return False


def try_lock(descriptor: int, mode: int) -> bool:
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _write_all(descriptor: int, data: bytes) -> None:
    """Another worker's candidate may have filled the disk. It is about to be stopped, and its files removed."""
    deadline = time.monotonic() + _FULL_DISK_S
    while data:
        try:
            data = data[os.write(descriptor, data) :]
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT) or time.monotonic() > deadline:
                raise
            time.sleep(0.1)


def _drop_torn_line(descriptor: int) -> None:
    size = os.fstat(descriptor).st_size
    if size and os.pread(descriptor, 1, size - 1) != b"\n":
        os.ftruncate(descriptor, os.pread(descriptor, size, 0).rfind(b"\n") + 1)
