"""A checkout that is a private copy, in which `setup` and every other command is confined."""

import threading
import time
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path

from autoimprove.execute import process, tool_caches
from autoimprove.execute.access import Site
from autoimprove.execute.checkout import Place, SetupFailed
from autoimprove.execute.completed import Completed
from autoimprove.execute.executor import Command
from autoimprove.execute.layers import Layers
from autoimprove.execute.running import run_at
from autoimprove.system import credentials
from autoimprove.system.checkout_config import CheckoutConfig
from autoimprove.system.files import remove
from autoimprove.system.private_copy import PrivateCopy
from autoimprove.system.project import Project

# Mounts cost time, so only the largest shared files are made read-only for an agent.
_MOST_SHIELDED = 100


class IsolatedCheckout(PrivateCopy, Place):
    shared = False

    def __init__(self, project: Project, config: CheckoutConfig, name: str, *, reveal: bool = False) -> None:
        super().__init__(project, config, name, reveal=reveal)
        self._scratch = self._home / "scratch"
        self._layers = Layers(self._home, project.area)
        # Whether uv has installed this commit into the build's layer.
        self._installed = False
        # An edit that holds one of these secrets must be known for that, even if no command runs here.
        linked = (file for link in config.links for file in (project.repo.work_tree / link).glob(".env*"))
        credentials.learn_from([*project.credential_files, *linked])

    @property
    def scratch(self) -> Path:
        """A folder beside the files that commands may write to. A measuring checkout never has one."""
        self._scratch.mkdir(exist_ok=True)
        return self._scratch

    def load(self, commit: str, cancel: threading.Event | None = None) -> None:
        """Make the files those of `commit`, and run `setup:` if it is due. Raises SetupFailed."""
        if self._layers.lost:
            self.delete()
        self._check_out(commit)
        if not self._contents.prepared:
            self._add_links()
            if self.config.setup:
                self._contents.fixtures += self.survey()[1]
                done = self.run(process.bash(self.config.setup), role="setup", cancel=cancel)
                if not done.ok:
                    raise SetupFailed(done)
            self._mark_prepared()
        self._save()

    def execute(self, command: Command) -> Completed:
        self.touch()
        self._link_granted()
        if command.role == "agent":
            shared_files = [self.root / path for path in self._contents.shared]
            return self._run(command, shielded=shared_files[:_MOST_SHIELDED])
        # There is no telling which checkout wrote to a shared file. On a copy of its own, the writer shows.
        self._unshare_spoiled()
        if command.role != "setup":
            self._install_for(command)
        done = self._run(command)
        if not self._unshare_spoiled():
            return done
        # The other side of a pair may be waiting for this one, so a metered command is not simply started again.
        return replace(done, suspended=True) if command.pass_fds else self._run(command)

    def keeping_caches(self) -> AbstractContextManager[None]:
        return self._layers.keeping_caches()

    def release(self) -> None:
        """Nothing of the user's is borrowed here."""

    def delete(self) -> None:
        self._layers.delete()
        self._installed = False
        super().delete()

    def _install_for(self, command: Command) -> None:
        if not self._installed and tool_caches.installs_with_uv(command.argv, self.path, self.root):
            self._installed = True
            self._run(
                Command(
                    tool_caches.UV_INSTALL, self.path, command.timeout_s, cancel=command.cancel, role="build"
                )
            )

    def _run(self, command: Command, shielded: Sequence[Path] = ()) -> Completed:
        writable = [self._scratch, *command.writable]
        site = Site(self.project, self.config, self.root, writable, shielded, sees_holdout=self._reveal)
        try:
            done = run_at(site, self._layers, command)
        finally:
            self._contents.used_at = time.time()
        if done.ended == "disk":
            self._layers.delete()
            remove(self._scratch)
            self._make_room()
        return done

    def _drop_outputs(self, new: Sequence[str]) -> None:
        self._layers.drop_build()
        self._installed = False
        super()._drop_outputs(new)
