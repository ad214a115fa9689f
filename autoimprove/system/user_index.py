"""The user's index, and the states of git in which it must be left alone."""

from collections.abc import Collection
from pathlib import Path

from autoimprove.errors import NotReady
from autoimprove.system import trees
from autoimprove.system.conversion import Entries
from autoimprove.system.git import SUBMODULE, Entry, Repository, nul_separated, parse_changes
from autoimprove.system.raw_files import File

_OPERATIONS = {
    "rebase-apply/applying": "am",
    "rebase-apply": "rebase",
    "rebase-merge": "rebase",
    "MERGE_HEAD": "merge",
    "REVERT_HEAD": "revert",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "sequencer": "cherry-pick",
    "BISECT_LOG": "bisect",
}


def require_idle(repo: Repository) -> None:
    """Refuse while git is in the middle of something."""
    for marker, verb in _OPERATIONS.items():
        if (repo.git_dir / marker).exists():
            way_out = "git bisect reset" if verb == "bisect" else f"git {verb} --abort"
            raise NotReady(
                f"A git {verb} is in progress, so nothing was changed.",
                f"Finish it, or leave it with `{way_out}`, then run this again.",
            )
    if (lock := repo.git_dir / "index.lock").exists():
        raise NotReady(
            "Another git command is using this checkout.", f"Wait for it. If none is running, delete {lock}."
        )
    if repo.fields("ls-files", "--unmerged", "-z"):
        raise NotReady(
            "Some files have unresolved conflicts, so nothing was changed.",
            "Resolve those that `git status` lists, then run this again.",
        )


def read(repo: Repository, paths: Collection[str]) -> dict[str, Entry | None]:
    found: dict[str, Entry | None] = dict.fromkeys(paths)
    for row in repo.fields("ls-files", "--stage", "-z") if paths else ():
        details, path = row.split("\t", 1)
        if path in found:
            found[path] = Entry(*details.split()[:2])
    return found


def staged(repo: Repository, tree: str) -> dict[str, Entry | None]:
    """The index's entries, where they differ from `tree`."""
    options = ("--cached", "-z", "--no-renames", "--ita-invisible-in-index", "--ignore-submodules=none")
    return {each.path: each.new for each in parse_changes(repo.fields("diff-index", *options, tree, "--"))}


def skipped(repo: Repository) -> set[str]:
    """The paths marked `skip-worktree`, as those outside a sparse checkout are."""
    return {row[2:] for row in repo.fields("ls-files", "-t", "-z") if row[0] == "S"}


def update(repo: Repository, entries: Entries) -> None:
    """Change only these entries, so that the user's flags on the others stay."""
    if not entries:
        return
    marked = [path for path in skipped(repo) if entries.get(path)]
    trees.set_entries(repo, entries)
    if marked:
        repo("update-index", "--skip-worktree", "-z", "--stdin", stdin=nul_separated(marked))
    repo.attempt("update-index", "-q", "--refresh")


def blobs(repo: Repository, entries: Entries) -> dict[str, File | None]:
    """The stored bytes of those entries whose objects exist."""
    wanted = {path: entry for path, entry in entries.items() if entry and entry.mode != SUBMODULE}
    contents = repo.read_blobs([entry.oid for entry in wanted.values()])
    return {
        path: File(0o100755 if entry.mode == "100755" else 0o100644, content)
        for (path, entry), content in zip(wanted.items(), contents, strict=True)
        if content is not None
    }


def restore_blobs(repo: Repository, entries: Entries, folder: Path) -> None:
    """Once a staged version leaves the index, nothing keeps `git gc` from deleting it."""
    if copies := [
        str(folder / path) for path, entry in entries.items() if entry and (folder / path).is_file()
    ]:
        repo("hash-object", "-w", "--no-filters", "--", *copies)
