"""Turning edited files into a tree, and holding that tree to the rules of the scope."""

import os
import posixpath
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from autoimprove.execute.isolated import IsolatedCheckout
from autoimprove.spec.scope import Scope
from autoimprove.system import trees
from autoimprove.system.checkout_config import is_tool_cache
from autoimprove.system.git import Git, GitError
from autoimprove.system.project import Project
from autoimprove.system.secrets import secrets
from autoimprove.text import some

MOST_BYTES = 50 * 2**20
MOST_FILES = 2000


@dataclass(frozen=True)
class Candidate:
    parent: str
    # None when nothing changed, or when the edit may not be stored at all.
    tree: str | None = None
    # Relative to the project folder.
    files: tuple[str, ...] = ()
    # The rule that it broke.
    rejection: str | None = None
    # Ignored files that the agent made. They never cross into a measurement.
    left_behind: tuple[str, ...] = ()


def peek(checkout: IsolatedCheckout, parent: str, scope: Scope) -> Candidate:
    """The edits so far, while the agent is still at work. Its checkout is left as it is."""
    with checkout.spare_index() as git:
        return _read(checkout, git, parent, scope, clean_up=False)


def snapshot(checkout: IsolatedCheckout, parent: str, scope: Scope) -> Candidate:
    """The candidate in an agent's checkout, which was loaded with `parent`."""
    return _read(checkout, checkout.git, parent, scope, clean_up=True)


def _read(checkout: IsolatedCheckout, git: Git, parent: str, scope: Scope, *, clean_up: bool) -> Candidate:
    project, loaded = checkout.project, checkout.tree
    assert loaded
    if not checkout.root.is_dir():
        return Candidate(parent, rejection="the workspace was deleted")
    edited, ignored = _edits(checkout, scope)
    left_behind = tuple(map(project.from_root, ignored[:20]))
    rejection = unstorable(checkout.root, edited, project)
    if rejection is None:
        try:
            trees.stage(git, edited)
        except GitError as error:
            if error.remedy:
                raise
            rejection = f"the edit could not be read ({error.message})"
    if rejection:
        return Candidate(parent, files=tuple(map(project.from_root, edited[:20])), rejection=rejection)
    tree = git("write-tree") if edited else loaded
    changes = project.repo.changes(loaded, tree) if edited else []
    paths = [change.path for change in changes]
    rejection = broken_rule(checkout.root, paths, project, scope)
    if clean_up:
        checkout.discard(ignored)
        checkout.mark_clean(tree, edited)
    if not changes:
        return Candidate(parent, left_behind=left_behind)
    if checkout.config.hidden:
        tree = trees.with_entries(project.repo, parent, {change.path: change.new for change in changes})
    return Candidate(parent, tree, tuple(map(project.from_root, paths)), rejection, left_behind)


def _edits(checkout: IsolatedCheckout, scope: Scope) -> tuple[list[str], list[str]]:
    """The paths that differ from the index, and the ignored ones that are new."""
    project, config = checkout.project, checkout.config
    modified, new = checkout.survey()
    # An agent that runs the project's commands leaves what they always leave.
    by_products = {*config.by_products, *config.rewritten}
    modified = [
        path for path in modified if path not in by_products or not scope.refusal(project.from_root(path))
    ]
    new = [path for path in new if path not in by_products and not is_tool_cache(path)]
    if not new:
        return modified, []
    untracked = ("ls-files", "-z", "--others", "--exclude-standard")
    listed = checkout.git.fields(*untracked, "--", *new[: MOST_FILES + 1])
    added = [path for path in listed if not is_tool_cache(path)]
    ignored = checkout.git.fields(*untracked, "--ignored", "--directory", "--", *new[:MOST_FILES])
    folders = {f"{folder}/" for path in added for folder in Path(path).parents}
    return modified + added, [path for path in ignored if path not in folders and not is_tool_cache(path)]


def unstorable(root: Path, paths: Sequence[str], project: Project) -> str | None:
    """Why these files must not enter git, checked before they do."""
    if len(paths) > MOST_FILES:
        return f"it changes more than {MOST_FILES} files"
    if nested := [path for path in paths if path.endswith("/")]:
        return f"it adds a git repository at {project.from_root(nested[0])}"
    files = [path for path in paths if trees.is_storable(root, path) and not (root / path).is_symlink()]
    sizes = {path: (root / path).stat().st_size for path in files}
    if sum(sizes.values()) > MOST_BYTES:
        largest = project.from_root(max(sizes, key=sizes.__getitem__))
        return f"its files exceed {MOST_BYTES // 2**20} MiB (the largest is {largest})"
    known = secrets()
    for path in paths if known else ():
        target = os.readlink(root / path) if (root / path).is_symlink() else ""
        for name, secret in known.items():
            if secret in f"{path}\0{target}":
                return f"the name or the link target of a file holds the value of {name}"
    for path in files if known else ():
        content = (root / path).read_bytes() if os.access(root / path, os.R_OK) else b""
        for name, secret in known.items():
            if os.fsencode(secret) in content and not _already_committed(project, path, secret):
                return f"{project.from_root(path)} holds the value of {name}"
    return None


def _already_committed(project: Project, path: str, secret: str) -> bool:
    return secret in (project.repo.maybe("cat-file", "blob", f"HEAD:{path}") or "")


def broken_rule(root: Path, paths: Sequence[str], project: Project, scope: Scope) -> str | None:
    """The rule that changing these paths breaks, in words for the agent."""
    return broken_path_rule(
        map(project.from_root, paths),
        scope,
        lambda path: _escaping_link(root, project.to_root(path), project, scope),
    )


def broken_path_rule(
    paths: Iterable[str], scope: Scope, also: Callable[[str], str | None] = lambda path: None
) -> str | None:
    broken = [f"{path} ({why})" for path in paths if (why := scope.refusal(path) or also(path))]
    return f"it changes what it may not: {some(broken, 3)}" if broken else None


def _escaping_link(root: Path, path: str, project: Project, scope: Scope) -> str | None:
    if not (root / path).is_symlink():
        return None
    target = posixpath.normpath(posixpath.join(posixpath.dirname(path), os.readlink(root / path)))
    inside = Path(os.path.realpath(root / path)).is_relative_to(root.resolve())
    if not inside or target.startswith("/") or target.split("/")[0] in ("..", ".git"):
        return "a symlink that leaves the workspace"
    return "a symlink to the holdout" if scope.is_holdout(project.from_root(target)) else None
