"""A private PostgreSQL server: it listens only on a socket in its own folder, and ends with the block."""

import os
import re
import shutil
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from glob import glob
from pathlib import Path

from autoimprove.errors import NotReady
from autoimprove.sql.database import SqlError

ADMIN = "postgres"
# Packages keep the server's programs off the PATH: Debian's, Red Hat's, Homebrew's and Postgres.app's.
_INSTALLED = (
    "/usr/lib/postgresql/*/bin/initdb",
    "/usr/pgsql-*/bin/initdb",
    "/opt/homebrew/opt/postgresql@*/bin/initdb",
    "/usr/local/opt/postgresql@*/bin/initdb",
    "/Applications/Postgres.app/Contents/Versions/*/bin/initdb",
)
_OPTIONS = (
    "listen_addresses=",
    # The data is thrown away, and background work would only add noise.
    *("fsync=off", "full_page_writes=off", "autovacuum=off"),
    # Or up to a gigabyte of old log would stay in the folder, for every sample to copy.
    "wal_recycle=off",
    # A sandbox may have no /dev/shm to write to.
    "dynamic_shared_memory_type=mmap",
)
_NOBODY = 65534


@cache
def programs() -> Path:
    """The folder of the server on the PATH, or else of the newest that is installed."""
    installed = [path for pattern in _INSTALLED for path in glob(pattern)]
    newest = max(installed, key=lambda path: [*map(int, re.findall(r"\d+", path))], default=None)
    if not (found := shutil.which("initdb") or newest):
        raise NotReady(
            "PostgreSQL's server programs are not installed. They are needed to start a private server.",
            "Install version 14 or later: `apt install postgresql`, or `brew install postgresql`.",
        )
    return Path(found).resolve().parent


def client(program: str, *arguments: str | Path, stdin: str = "") -> str:
    """Run one of PostgreSQL's programs, and return what it printed."""
    return _output([programs() / program, *arguments], stdin)


@contextmanager
def serving(folder: Path, locale: str) -> Iterator[None]:
    """The data is in `folder`, which is made if it is missing. The socket is in its parent."""
    home, log = folder.parent, folder.parent / "server.log"
    unprivileged = _unprivileged(home)
    if not folder.exists():
        options = ["-U", ADMIN, "-A", "trust", "-E", "UTF8", f"--locale={locale}", "--wal-segsize=1", "-N"]
        _output([*unprivileged, programs() / "initdb", "-D", folder, *options], cwd=home)
    argv = [*unprivileged, programs() / "postgres", "-D", folder, "-k", home, "-p", "5432"]
    argv += [f"--{each}" for each in _OPTIONS]
    with log.open("w") as output, subprocess.Popen(argv, cwd=home, stdout=output, stderr=output) as server:
        try:
            while not _is_ready(folder):
                if server.poll() is not None:
                    raise SqlError(f"The private PostgreSQL server did not start:\n{log.read_text()[-1500:]}")
                time.sleep(0.005)
            yield
        finally:
            server.send_signal(signal.SIGINT)


def _is_ready(folder: Path) -> bool:
    with suppress(FileNotFoundError):
        return (folder / "postmaster.pid").read_text().split()[-1:] == ["ready"]
    return False


def _unprivileged(home: Path) -> list[str | Path]:
    """The start of a command line. The server refuses to run as root."""
    if os.geteuid():
        return []
    as_nobody: list[str | Path] = ["setpriv", f"--reuid={_NOBODY}", f"--regid={_NOBODY}", "--clear-groups"]
    within_reach = ["test", "-x", home.parent, "-a", "-x", programs() / "postgres"]
    if subprocess.run([*as_nobody, *map(str, within_reach)], capture_output=True).returncode:
        # A sandbox may have no second user, or none that can get here. Root then only looks like one.
        return ["unshare", "--user", f"--map-user={_NOBODY}", f"--map-group={_NOBODY}"]
    for path in (home, *home.rglob("*")):
        os.chown(path, _NOBODY, _NOBODY)
    return as_nobody


def _output(argv: list[str | Path], stdin: str = "", cwd: Path | None = None) -> str:
    done = subprocess.run(argv, input=stdin, cwd=cwd, capture_output=True, encoding="utf-8", errors="replace")
    if done.returncode:
        raise SqlError(done.stderr.strip()[-1500:])
    return done.stdout
