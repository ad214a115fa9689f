"""A project folder, the repository around it, and its private area outside both."""

import hashlib
import os
import posixpath
import re
from functools import cached_property
from pathlib import Path

import platformdirs

from autoimprove.system.conversion import Conversion
from autoimprove.system.git import Repository
from autoimprove.system.private_folder import private_folder
from autoimprove.system.spending import Spending
from autoimprove.system.store import Store


def home() -> Path:
    """Where confirmations, saved work and the fleet's state are kept."""
    chosen = os.environ.get("AUTOIMPROVE_HOME")
    return (Path(chosen).expanduser() if chosen else platformdirs.user_data_path("autoimprove")).resolve()


def work_home() -> Path:
    """Where code is built and run. That is `home`, unless its path holds a space, which breaks many build tools."""
    for folder in (home(), (Path.home() / ".cache/autoimprove").resolve()):
        if not re.search(r"\s", str(folder)):
            return folder
    return private_folder("/var/tmp")


class Project:
    """`inner` names a run that is kept apart from the folder's first: another goal's, or a named loop's."""

    def __init__(self, folder: Path, inner: str = "") -> None:
        self.folder = folder.resolve()
        self.repo = Repository.containing(self.folder)
        self.store = Store(self.folder, inner)
        # The project folder's path from the repository's root; empty when they are the same.
        self.prefix = "/".join(self.folder.relative_to(self.repo.work_tree.resolve()).parts)
        self.key = hashlib.sha256(os.fsencode(self.folder)).hexdigest()[:16]
        self.key += f"-{hashlib.sha256(os.fsencode(inner)).hexdigest()[:8]}" if inner else ""
        self.spending = Spending()
        self.home = home()
        self.work_home = work_home()
        self.area = (self.work_home / "workspaces").resolve() / self.key

    @cached_property
    def conversion(self) -> Conversion:
        return Conversion(self.repo)

    @cached_property
    def credential_files(self) -> tuple[Path, ...]:
        """The files of the user's checkout that hold secrets and are not in git."""
        from autoimprove.system import credentials

        untracked = self.repo.fields("ls-files", "-z", "-o", "--directory")
        found = [
            path.resolve() for path in credentials.among(self.repo.work_tree / each for each in untracked)
        ]
        # A remote's address, or what a CI service adds, may hold a token.
        settings = self.repo.common_dir / "config"
        found += [settings] if credentials.secrets_in(settings) else []
        return tuple(found)

    @staticmethod
    def of(store: Store) -> "Project":
        return Project(store.project_folder, store.inner)

    def from_root(self, root_path: str) -> str:
        """A path that git printed, as the user would write it in improve.md."""
        if not self.prefix:
            return root_path
        inside = root_path.removeprefix(f"{self.prefix}/")
        return inside if inside != root_path else posixpath.relpath(f"/{root_path}", f"/{self.prefix}")

    def to_root(self, path: str) -> str:
        return posixpath.normpath(posixpath.join(self.prefix, path))

    def files(self, commit: str | None = None) -> list[str]:
        """The repository's files at a commit, or on disk less the ignored ones, relative to the project."""
        if commit:
            listed = self.repo.paths(commit)
        else:
            listed = self.repo.fields("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        return sorted({self.from_root(path) for path in listed})
