"""The one way in which a command of the user's or the agent's is started."""

import subprocess
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from autoimprove.execute import process
from autoimprove.execute.access import ANY_MODEL, Access, Login, Role
from autoimprove.execute.completed import Completed, OnLine
from autoimprove.execute.layers import Stack

# Inside a sandbox, this variable names it.
MARKER = "AUTOIMPROVE_SANDBOX"


@dataclass(frozen=True)
class Command:
    """`Place.run` and `process.run` explain the fields."""

    argv: Sequence[str]
    cwd: Path
    timeout_s: float
    env: Mapping[str, str] = field(default_factory=dict)
    stdin: str = ""
    cancel: threading.Event | None = None
    on_line: OnLine | None = None
    pass_fds: Sequence[int] = ()
    channel: tuple[int, int] | None = None
    owner: str = ""
    role: Role = "check"
    login: Login = ANY_MODEL
    writable: Sequence[Path] = ()
    watch: Sequence[Path] = ()

    def start(
        self,
        *,
        prefix: Sequence[str] = (),
        env: Mapping[str, str] | None = None,
        without: frozenset[str] = frozenset(),
        spawn: process.Spawn = subprocess.Popen,
        contained: bool = False,
    ) -> Completed:
        """For executors: run it behind `prefix`. Its own variables win over `env`."""
        return process.run(
            [*prefix, *self.argv],
            cwd=self.cwd,
            timeout_s=self.timeout_s,
            env={**(env or {}), **self.env},
            without=without,
            stdin=self.stdin,
            cancel=self.cancel,
            on_line=self.on_line,
            owner=self.owner,
            pass_fds=self.pass_fds,
            channel=self.channel,
            spawn=spawn,
            contained=contained,
            spare_disk=True,
        )


class Executor(Protocol):
    """A way to confine commands. What it cannot put in a layer, it refuses."""

    @property
    def name(self) -> str: ...

    @property
    def summary(self) -> str:
        """What it enforces, in one line."""

    @property
    def warning(self) -> str | None:
        """What it leaves open, and the remedy."""

    @property
    def mounts(self) -> bool:
        """Whether mirrors work, and each command has a loopback of its own."""

    def can_layer(self, folder: Path) -> bool:
        """Whether every write within the folder would land in a layer."""

    def run(self, command: Command, access: Access, stack: Stack) -> Completed: ...
