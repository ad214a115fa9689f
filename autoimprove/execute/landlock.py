"""The sandbox where Linux allows no namespaces, as in most containers. It has no layers."""

import os
import stat
import struct
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from autoimprove.execute import linux
from autoimprove.execute.access import Access
from autoimprove.execute.completed import Completed
from autoimprove.execute.executor import MARKER, Command
from autoimprove.execute.layers import Stack
from autoimprove.execute.spare_folders import spare_folders
from autoimprove.system.sockets import NAME_SERVICES

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION = _PATH_BENEATH = 1
_PR_SET_NO_NEW_PRIVS = 38
# With either, root could read the engine's environment in /proc.
_CAP_SYS_PTRACE, _CAP_PERFMON = 19, 38

_WRITE_FILE, _READ_FILE, _TRUNCATE, _USE_SOCKET = 1 << 1, 1 << 2, 1 << 14, 1 << 16
# Removing, making and moving each kind of entry.
_CHANGE_FOLDER = sum(1 << bit for bit in range(4, 14))
_WRITE = _WRITE_FILE | _TRUNCATE | _CHANGE_FOLDER
_CONNECT_TCP, _SEND_UDP = 1 << 1, 1 << 3
_ABSTRACT_SOCKETS, _SIGNALS = 1 << 0, 1 << 1
# The first version that has each. Before the third, any file could still be truncated.
_OLDEST, _WITH_TCP, _WITH_SCOPES, _WITH_SOCKETS, _WITH_UDP = 3, 4, 6, 9, 10


@dataclass(frozen=True)
class Landlock:
    version: int
    # Why bubblewrap is not used, and the remedy.
    instead_of: str
    name = "Landlock"
    summary = "Landlock: writes outside the workspace are refused"
    mounts = False

    @property
    def warning(self) -> str:
        still_open = ["file modes", "/dev/shm"]
        still_open += ["the network"] if self.version < _WITH_TCP else []
        still_open += ["other programs' sockets"] if self.version < _WITH_SOCKETS else []
        listed = f"{', '.join(still_open[:-1])} and {still_open[-1]}"
        return (
            f"Sandbox: Landlock leaves {listed} open, and a tool that writes in your home folder may fail. "
            f"{self.instead_of}"
        )

    def can_layer(self, folder: Path) -> bool:
        return False

    def run(self, command: Command, access: Access, stack: Stack) -> Completed:
        with spare_folders(command, access, stack) as (access, variables), self._ruleset(access) as ruleset:

            def restrict() -> None:
                linux.drop_capabilities(also=(_CAP_SYS_PTRACE, _CAP_PERFMON))
                linux.call("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
                linux.call("syscall", _RESTRICT_SELF, ruleset, 0)

            def spawn(argv: Sequence[str], **options: Any) -> "subprocess.Popen[bytes]":
                return subprocess.Popen(argv, preexec_fn=restrict, **options)

            return command.start(
                env={**variables, MARKER: self.name},
                without=access.withheld,
                spawn=spawn,
            )

    @contextmanager
    def _ruleset(self, access: Access) -> Iterator[int]:
        files = _READ_FILE | _WRITE | self._since(_WITH_SOCKETS, _USE_SOCKET)
        network = self._since(_WITH_TCP, _CONNECT_TCP) | self._since(_WITH_UDP, _SEND_UDP)
        scopes = self._since(_WITH_SCOPES, _SIGNALS if access.network else _SIGNALS | _ABSTRACT_SOCKETS)
        handled = struct.pack("QQQ", files, 0 if access.network else network, scopes)
        ruleset = linux.call("syscall", _CREATE_RULESET, handled, len(handled), 0)
        try:
            for path, rights in _rights(access):
                _allow(ruleset, path, rights & files)
            yield ruleset
        finally:
            os.close(ruleset)

    def _since(self, version: int, rights: int) -> int:
        return rights if self.version >= version else 0


def find(instead_of: str) -> Landlock | None:
    if sys.platform == "linux":
        with suppress(OSError):
            if (version := linux.call("syscall", _CREATE_RULESET, None, 0, _ASK_VERSION)) >= _OLDEST:
                return Landlock(version, instead_of)
    return None


def _rights(access: Access) -> Iterator[tuple[str, int]]:
    hidden = [path for path in access.paths("hide") if path.exists() and not path.is_socket()]
    for top in (Path("/"), *access.paths("read", "layer", "write")):
        if top == top.parent or access.rule_around(top) == "hide":
            yield from ((path, _READ_FILE) for path in _all_but(top, hidden))
    guarded = [
        path for path in access.paths("read", "layer", "hide") if path.exists() and not path.is_socket()
    ]
    # Semaphores are files in /dev/shm, so nothing that uses several processes works without it.
    for top in (*access.paths("write"), Path("/dev/shm")):
        yield from ((path, _WRITE | _READ_FILE) for path in _all_but(top, guarded))
    yield "/dev", _WRITE_FILE | _TRUNCATE
    yield from ((str(path), _USE_SOCKET) for path in access.paths("read") if path.is_socket())
    yield from ((path, _USE_SOCKET) for path in NAME_SERVICES)


def _all_but(top: Path, holes: Sequence[Path]) -> Iterator[str]:
    """The entries that together are `top` less the holes. Landlock cannot take a right back within a folder."""
    within = [hole for hole in holes if top in hole.parents]
    if not within:
        yield str(top)
        return
    towards = {hole.relative_to(top).parts[0] for hole in within}
    with suppress(OSError):
        yield from [os.path.join(top, name) for name in os.listdir(top) if name not in towards]
    for name in towards:
        if top / name not in within:
            yield from _all_but(top / name, within)


def _allow(ruleset: int, path: str, rights: int) -> None:
    """A path that is gone, or is a link, gets nothing."""
    with suppress(OSError):
        descriptor = os.open(path, os.O_PATH | os.O_NOFOLLOW)
        try:
            rights &= ~0 if stat.S_ISDIR(os.fstat(descriptor).st_mode) else ~_CHANGE_FOLDER
            linux.call(
                "syscall", _ADD_RULE, ruleset, _PATH_BENEATH, struct.pack("=Qi", rights, descriptor), 0
            )
        finally:
            os.close(descriptor)
