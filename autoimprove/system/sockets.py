"""The Unix sockets on which other programs listen. A closed network and a read-only mount leave them open."""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

# Looking up a user or a host goes through these on many machines.
NAME_SERVICES = (
    "/run/nscd/",
    "/run/nslcd/",
    "/run/systemd/userdb/",
    "/run/systemd/resolve/",
    "/var/lib/sss/",
)
# Where macOS has them. It has no table to read.
_USUAL = ("/var/run/docker.sock", "~/.docker/run/docker.sock", "/tmp/.s.PGSQL.5432", "/tmp/mysql.sock")


def listening() -> set[Path]:
    named = [os.environ.get(name, "").removeprefix("unix://") for name in ("SSH_AUTH_SOCK", "DOCKER_HOST")]
    paths = {*_bound(), *_under("/run", depth=2), *named, *map(os.path.expanduser, _USUAL)}
    real = {os.path.realpath(path) for path in paths if path.startswith("/") and is_socket(path)}
    return {Path(path) for path in real if not path.startswith(NAME_SERVICES)}


def is_socket(path: str | Path) -> bool:
    try:
        return stat.S_ISSOCK(os.stat(path).st_mode)
    except OSError:
        return False


def _bound() -> Iterator[str]:
    with suppress(OSError), open("/proc/net/unix", "rb") as table:
        for row in table:
            yield from map(os.fsdecode, row.rstrip(b"\n").split(None, 7)[7:])


def _under(folder: str, depth: int) -> Iterator[str]:
    """The kernel's table lacks a socket that was mounted into a container."""
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if not entry.is_dir(follow_symlinks=False):
                yield from () if entry.is_file(follow_symlinks=False) else (entry.path,)
            elif depth > 1:
                yield from _under(entry.path, depth - 1)
