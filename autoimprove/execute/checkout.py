"""The places where commands run: a private copy of a commit, or the user's own files."""

import threading
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from autoimprove.errors import NotReady
from autoimprove.execute.access import ANY_MODEL, Login, Role
from autoimprove.execute.completed import Completed, OnLine
from autoimprove.execute.executor import Command
from autoimprove.system.checkout_config import CheckoutConfig, KeepNew
from autoimprove.system.project import Project

SAMPLE_TEMP = "sample-"


class SetupFailed(Exception):
    def __init__(self, completed: Completed) -> None:
        self.completed = completed


class CheckoutChanged(NotReady):
    """The two sides of a comparison did not meet the same files. Taking it again is sound."""


class Place(Protocol):
    """Paths are relative to `root`, which stands for the repository's root. `path` is the project folder."""

    project: Project
    config: CheckoutConfig
    root: Path
    path: Path

    def run(
        self,
        argv: Sequence[str],
        *,
        role: Role = "check",
        timeout_s: float | None = None,
        env: Mapping[str, str] | None = None,
        stdin: str = "",
        cancel: threading.Event | None = None,
        on_line: OnLine | None = None,
        pass_fds: Sequence[int] = (),
        channel: tuple[int, int] | None = None,
        login: Login = ANY_MODEL,
        writable: Sequence[Path] = (),
        watch: Sequence[Path] = (),
    ) -> Completed:
        """Run a program in the project folder, with its role's access. Raises NotReady if no sandbox works.

        What it writes in the `writable` folders lasts. The result says how often it opened each file in `watch`.
        """
        timeout_s = self.config.timeout_s if timeout_s is None else timeout_s
        plain = Command(argv, self.path, timeout_s, env or {}, stdin, cancel, on_line, pass_fds, channel)
        return self.execute(replace(plain, role=role, login=login, writable=writable, watch=watch))

    def execute(self, command: Command) -> Completed: ...


class Checkout(Place, Protocol):
    """A place that can hold any commit's files."""

    # Whether every side of a comparison takes its turn in these same files.
    shared: bool

    @property
    def commit(self) -> str | None: ...

    @property
    def built(self) -> bool: ...

    @property
    def tested(self) -> bool: ...

    def mark_built(self) -> None: ...

    def mark_tested(self) -> None: ...

    def load(self, commit: str, cancel: threading.Event | None = None) -> None:
        """Make the files those of `commit`. Raises SetupFailed."""

    def keeping_caches(self) -> AbstractContextManager[None]:
        """Meanwhile, what commands add to known tools' caches lasts for the run. Only for the unchanged code."""

    def reset(self) -> None:
        """Forget what was built and tested. `load` may be due afterwards."""

    def survey(self) -> tuple[list[str], list[str]]:
        """The tracked files that changed, and the new files and folders that commands made."""

    def sweep(self, *, keep_new: KeepNew = False) -> list[str]:
        """Undo what a command wrote, as far as that is safe here. Returns the tracked files that it undid."""

    def keep_outputs(self) -> None:
        """Take the untracked files as they are now for what each sample starts from."""

    def written(self) -> list[str]:
        """The untracked files that were written since then, and are no part of the cache."""

    def stamps(self, paths: Sequence[str]) -> dict[str, int]:
        """Change times, which show a file that was rewritten and then put back."""

    def release(self) -> None:
        """Give back whatever was borrowed from the user. Raises CheckoutChanged."""

    def delete(self) -> None: ...
