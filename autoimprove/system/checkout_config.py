"""How this project's checkouts are made and confined."""

import os
import posixpath
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from autoimprove.spec.grants import Grant
from autoimprove.spec.paths import PathSet
from autoimprove.system.cache import Cache

if TYPE_CHECKING:
    from autoimprove.execute.sandbox import SandboxPolicy
    from autoimprove.system.project import Project

# Which of a command's new files stay: all, none, or those of a kind that the unchanged code makes too.
KeepNew = bool | Literal["usual"]

# The folder, within a project's area, for checkouts that hold the holdout files.
REVEALED = "holdout"
_TOOL_CACHES = frozenset({"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis"})


@dataclass(frozen=True)
class CheckoutConfig:
    """Paths are relative to the repository's root."""

    setup: str | None = None
    timeout_s: float = 600.0
    sandbox: str = "auto"
    in_place: bool = False
    # What the checks and the agent may reach beyond the default. `Setup.under` replaces what a journal says.
    allow: tuple[Grant, ...] = ()
    agent_allow: tuple[Grant, ...] = ()
    links: tuple[str, ...] = ()
    # The holdout files: those in git, and the ignored ones that are linked in when the holdout runs.
    hidden: tuple[str, ...] = ()
    hidden_links: tuple[str, ...] = ()
    # What the unchanged code's own commands create, and the tracked files that they rewrite.
    by_products: tuple[str, ...] = ()
    rewritten: tuple[str, ...] = ()
    # Repairs for commands that would otherwise run the user's checkout.
    python_path: tuple[str, ...] = ()
    mirrors: tuple[str, ...] = ()
    # The entries of `cache`, as the user wrote them.
    cache: tuple[str, ...] = ()
    # Tracked files that checkouts share.
    large: tuple[str, ...] = ()
    # Whether a sample gets an empty TMPDIR and cannot write through links. Some commands cannot bear that.
    sealed: bool = False
    # Whether `test` and `same` cannot write through links either. A candidate could leave its answers there.
    tests_sealed: bool = False

    def unusual(self, paths: Sequence[str]) -> list[str]:
        """Those unlike anything that the unchanged code makes. A candidate could leave its answers in them."""
        kinds = {_kind(path) for path in self.by_products}
        return [path for path in paths if _kind(path) not in kinds and not is_tool_cache(path)]

    def cache_in(self, project: "Project", root: Path) -> Cache:
        named = PathSet(self.cache, {"."})
        return Cache(root, lambda path: bool(self.cache) and project.from_root(path) in named)

    def environment(self, root: Path) -> dict[str, str]:
        if not self.python_path:
            return {}
        folders = [str(root / folder) for folder in self.python_path]
        return {"PYTHONPATH": os.pathsep.join(filter(None, [*folders, os.environ.get("PYTHONPATH")]))}

    def policy(
        self, project: "Project", root: Path, scratch: Path, *, strict: bool, write_links: bool, reveal: bool
    ) -> "SandboxPolicy":
        from autoimprove.execute.sandbox import SandboxPolicy

        repo = project.repo
        checkouts = {repo.work_tree, *([repo.common_dir.parent] if repo.common_dir.name == ".git" else [])}
        links = [(repo.work_tree / link).resolve() for link in self.links]
        secret = [] if reveal else [each / path for each in checkouts for path in self._holdout_paths]
        secret += [project.area / REVEALED] if secret else []
        return SandboxPolicy(
            read_only=[*checkouts, repo.common_dir, *{project.home, project.work_home}, *links],
            writable=[root, scratch, *(links if write_links and not strict else [])],
            hidden=[*secret, *([repo.common_dir] if self.hidden else [])],
            mirrors=[(root / path, repo.work_tree / path) for path in self.mirrors],
            strict=strict,
            temp=scratch,
        )

    @property
    def _holdout_paths(self) -> list[str]:
        paths = [*self.hidden, *self.hidden_links]
        # Mounts cost time and are limited in number, so a large set is hidden by its folders.
        return paths if len(paths) <= 200 else sorted({posixpath.dirname(path) or path for path in paths})


def _kind(path: str) -> tuple[str, str]:
    """A file's folder and ending, since a build may put a hash in a name. A folder is a kind of its own."""
    return posixpath.dirname(path), posixpath.splitext(path)[1]


def is_tool_cache(path: str) -> bool:
    return not _TOOL_CACHES.isdisjoint(path.split("/")) or posixpath.basename(path) == ".DS_Store"
