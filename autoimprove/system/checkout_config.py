"""How this project's checkouts are made, and what of the user's they are kept from."""

import os
import posixpath
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from autoimprove.spec.grants import Grant
from autoimprove.structs import replaceable
from autoimprove.system.store import FOLDER

if TYPE_CHECKING:
    from autoimprove.system.project import Project

# Which of a command's new files stay: all, none, or those of a kind that the unchanged code makes too.
KeepNew = bool | Literal["usual"]

# The folder, within a project's area, for checkouts that hold the holdout files.
REVEALED = "holdout"
_TOOL_CACHES = frozenset({"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis"})


@replaceable
class Origin(Struct, frozen=True):
    """The user's own copy of the project."""

    work_tree: Path
    folder: Path
    state: Path
    # Their checkouts, their git directory and all that autoimprove stores.
    guarded: tuple[Path, ...]
    # The holdout files, and whatever else holds them.
    holdout: tuple[Path, ...]
    credentials: tuple[Path, ...]

    def paths(self, grants: Iterable[Grant], kind: Literal["read", "write"]) -> list[Path]:
        targets = (os.path.expanduser(grant.target) for grant in grants if grant.kind == kind)
        return [Path(os.path.normpath(self.folder / target)) for target in targets]


@replaceable
class CheckoutConfig(Struct, frozen=True):
    """Paths are relative to the repository's root."""

    setup: str | None = None
    timeout_s: float = 600.0
    sandbox: str = "auto"
    # The kind of checkout in which candidates are measured.
    workspace: str = "isolated"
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
    # Whether a sample gets an empty TMPDIR. Some commands cannot bear that.
    sealed: bool = False

    def unusual(self, paths: Sequence[str]) -> list[str]:
        """Those unlike anything that the unchanged code makes. A candidate could leave its answers in them."""
        kinds = {_kind(path) for path in self.by_products}
        return [path for path in paths if _kind(path) not in kinds and not is_tool_cache(path)]

    def environment(self, root: Path) -> dict[str, str]:
        if not self.python_path:
            return {}
        folders = [str(root / folder) for folder in self.python_path]
        return {"PYTHONPATH": os.pathsep.join(filter(None, [*folders, os.environ.get("PYTHONPATH")]))}

    @property
    def agent_grants(self) -> tuple[Grant, ...]:
        return (*self.agent_allow, *(grant for grant in self.allow if grant.kind == "write"))

    def origin(self, project: "Project") -> Origin:
        repo = project.repo
        checkouts = {repo.work_tree, *([repo.common_dir.parent] if repo.common_dir.name == ".git" else [])}
        holdout = [(each / path).resolve() for each in checkouts for path in self._holdout_paths]
        holdout += [project.area / REVEALED] if holdout else []
        holdout += [repo.common_dir] if self.hidden else []
        state = project.folder / FOLDER
        guarded = (*checkouts, repo.common_dir, state, project.home, project.work_home)
        return Origin(
            repo.work_tree, project.folder, state, guarded, tuple(holdout), project.credential_files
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
