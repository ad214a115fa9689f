"""Making new trees from old ones, with no work tree involved."""

import atexit
import os
import tempfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

import psutil

from autoimprove.system.git import (
    SUBMODULE,
    SYMLINK,
    Entry,
    FileChange,
    Git,
    GitError,
    Repository,
    nul_separated,
)

_HELD = "refs/autoimprove/held"


def with_entries(repo: Repository, base: str, entries: Mapping[str, Entry | None]) -> str:
    """The tree of `base` with these files put in, or taken out where the entry is None."""
    return _edited(repo, base, lambda git: set_entries(git, entries))


def with_files(repo: Repository, base: str, files: list[str]) -> str:
    """The tree of `base` with these paths as they are in the user's checkout."""
    return _edited(repo, base, lambda git: stage(git, files))


def _edited(repo: Repository, base: str, edit: Callable[[Git], None]) -> str:
    with tempfile.TemporaryDirectory(prefix="autoimprove-") as scratch:
        git = Git(repo.git_dir, repo.work_tree, Path(scratch, "index"))
        git("read-tree", base)
        edit(git)
        return git("write-tree")


def set_entries(git: Git, entries: Mapping[str, Entry | None]) -> None:
    """Put these files into the index, or take them out where the entry is None."""
    known = next((entry.oid for entry in entries.values() if entry), None)
    absent = Entry("0", "0" * len(known or git("hash-object", "--stdin")))
    rows = (f"{(entry or absent).mode} {(entry or absent).oid}\t{path}" for path, entry in entries.items())
    git("update-index", "-z", "--index-info", stdin=nul_separated(rows))


def hold(repo: Repository, commit: str) -> str:
    """Keep a commit that is on no branch from `git gc` for as long as this process lives. Returns it."""
    atexit.unregister(release_held)
    atexit.register(release_held, repo, os.getpid())
    repo.set_ref(f"{_HELD}/{os.getpid()}/{commit}", commit)
    return commit


def release_held(repo: Repository, ending: int | None = None) -> None:
    """Let go of what dead processes held, and the one that is `ending`."""
    with suppress(OSError, GitError):
        refs = {
            ref: int(ref.split("/")[3]) for ref in repo("for-each-ref", "--format=%(refname)", _HELD).split()
        }
        if over := [ref for ref, pid in refs.items() if pid == ending or not psutil.pid_exists(pid)]:
            repo("update-ref", "--stdin", stdin="".join(f"delete {ref}\n" for ref in over).encode())


def stage(git: Git, paths: list[str]) -> None:
    """Make a private index agree with the disk on these paths."""
    present = {path for path in paths if is_storable(git.work_tree, path)}
    if gone := [path for path in paths if path not in present]:
        git("update-index", "--force-remove", "-z", "--stdin", stdin=nul_separated(gone))
    if present:
        git("update-index", "--add", "--replace", "-z", "--stdin", stdin=nul_separated(sorted(present)))


def is_storable(root: Path, path: str) -> bool:
    """Whether the path is a file or link that is reached without passing through a link."""
    full = root / path
    return (full.is_symlink() or full.is_file()) and full.parent.resolve() == (root.resolve() / path).parent


def replay(repo: Repository, old: str, new: str, onto: str) -> str | None:
    """The tree of `onto` with the change from `old` to `new` merged in, or None on a conflict."""
    moved = {change.path: change.new for change in repo.changes(old, onto)}
    merged: dict[str, Entry | None] = {}
    for change in repo.changes(old, new):
        current = moved.get(change.path, change.old)
        if current in (change.old, change.new):
            merged[change.path] = change.new
        elif (entry := _merge_file(repo, change, current)) is not None:
            merged[change.path] = entry
        else:
            return None
    tree = with_entries(repo, onto, merged)
    # A file that takes the place of a folder, or the reverse, silently displaces the other side's work.
    displaced = any(change.path not in merged for change in repo.changes(onto, tree))
    return None if displaced else tree


def _merge_file(repo: Repository, change: FileChange, current: Entry | None) -> Entry | None:
    if not (current and change.old and change.new):
        return None
    sides = {"current": current, "old": change.old, "new": change.new}
    if any(side.mode in (SYMLINK, SUBMODULE) for side in sides.values()):
        return None
    merged, clean = repo.merge_texts({name: repo.read_blob(side.oid) for name, side in sides.items()})
    if merged is None or not clean:
        return None
    mode = current.mode if change.new.mode == change.old.mode else change.new.mode
    return Entry(mode, repo.write_blob(merged))
