"""The change from the baseline to the best: by file, and by the kept changes that make it up."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, NamedTuple

from autoimprove.journal.experiment import Experiment
from autoimprove.journal.state import RunState
from autoimprove.objectives.choose import objective_of
from autoimprove.system.git import Repository
from autoimprove.system.secrets import secrets
from autoimprove.text import count
from autoimprove.ui.diffs import PIECE_BYTES, Diff, bounded, existing_commits, repository_of

_KINDS = {"A": "added", "D": "deleted", "R": "renamed"}
_UNREAD = Diff("")
_COMPARING = ("diff-tree", "-r", "-M", "--no-ext-diff")


class Size(NamedTuple):
    added: int = 0
    removed: int = 0

    def __str__(self) -> str:
        return f"+{self.added:,} −{self.removed:,}"


@dataclass(frozen=True)
class ChangedFile:
    # From the repository's root.
    path: str
    old_path: str
    kind: str
    # None for a binary file.
    size: Size | None
    diff: Diff = _UNREAD


class Part(NamedTuple):
    """One kept change. Its share of the gain is a fraction, and None where there is no gain to share."""

    experiment: Experiment
    share: float | None
    size: Size | None

    @property
    def bar(self) -> float:
        """The share in percent, within what a bar can show."""
        return round(min(1.0, max(0.0, self.share or 0.0)) * 100, 1)


@dataclass(frozen=True)
class WholeChange:
    base_commit: str
    commit: str
    parts: Sequence[Part]
    # None when the repository no longer holds the commits.
    files: Sequence[ChangedFile] | None

    @property
    def extent(self) -> str:
        if self.files is None:
            return ""
        sizes = [each.size for each in self.files if each.size]
        return f"{count(len(self.files), 'file')}, {Size(*map(sum, zip(*sizes, strict=True)))}"

    @property
    def has_shares(self) -> bool:
        return any(part.share is not None for part in self.parts)

    @property
    def git_command(self) -> str:
        return f"git diff {self.base_commit[:12]} {self.commit[:12]}"


def read_change(
    folder: Path,
    state: RunState,
    *,
    diff_bytes: int = 0,
    kept: Sequence[Experiment] | None = None,
    base: str | None = None,
    commit: str | None = None,
) -> WholeChange:
    """The files' diffs share `diff_bytes`. The rest name a part of the result, or a copy of it."""
    kept, commit = state.kept if kept is None else kept, commit or state.best_commit
    base = base or state.base_commit
    files, sizes = None, {}
    if repo := repository_of(folder):
        found = existing_commits(repo, {base, commit, *(each.commit or "" for each in kept)})
        sizes = _sizes(repo, {each.id: found[each.commit] for each in kept if each.commit in found})
        if base in found and commit in found:
            files = _files(repo, base, commit, diff_bytes)
    shares = _shares(state, kept)
    parts = [Part(each, shares.get(each.id), sizes.get(each.id)) for each in kept]
    return WholeChange(base, commit, parts, files)


def _shares(state: RunState, kept: Sequence[Experiment]) -> dict[int, float]:
    """How far each change moved the best, out of how far they all did. The chart is drawn the same way."""
    levels, level, moves = state.levels, state.baseline_score, {}
    if level is None or not objective_of(state).scored:
        return {}
    for each in state.kept:
        reached = levels.get(each.id, level)
        moves[each.id], level = reached - level, reached
    total = sum(moves[each.id] for each in kept)
    gained = total > 0 if state.goal == "higher" else total < 0
    return {each.id: moves[each.id] / total for each in kept} if gained else {}


def _sizes(repo: Repository, commits: dict[int, str]) -> dict[int, Size]:
    asked = "".join(f"{commit}\n" for commit in commits.values()).encode()
    sizes: list[Size] = []
    # Without -z an odd name is quoted, so only the line that names a commit has no tab.
    for line in repo(*_COMPARING, "--stdin", "--always", "--root", "--numstat", stdin=asked).split("\n"):
        if "\t" not in line:
            sizes.append(Size())
        elif size := _size(line):
            sizes[-1] = Size(sizes[-1].added + size.added, sizes[-1].removed + size.removed)
    return dict(zip(commits, sizes, strict=False))


def _size(numstat: str) -> Size | None:
    added, removed, _ = numstat.split("\t", 2)
    return None if added == "-" else Size(int(added), int(removed))


def _files(repo: Repository, old: str, new: str, diff_bytes: int) -> list[ChangedFile]:
    names = iter(repo.fields(*_COMPARING, "-z", "--name-status", old, new))
    counts = repo(*_COMPARING, "--numstat", old, new).split("\n")
    files = []
    for status, numstat in zip(names, counts, strict=False):
        old_path = next(names)
        path = next(names) if status[0] == "R" else old_path
        files.append(ChangedFile(path, old_path, _KINDS.get(status[0], "modified"), _size(numstat)))
    if not (files and diff_bytes):
        return files
    # Through a file, so that a generated giant costs no memory.
    with tempfile.TemporaryFile() as patches:
        repo.raw(*_COMPARING, "-p", old, new, into=patches)
        patches.seek(0)
        diffs = _split(patches, diff_bytes)
    return [replace(file, diff=diff) for file, diff in zip(files, diffs, strict=True)]


def _split(patches: IO[bytes], budget: int) -> list[Diff]:
    """A diff for each file. Only the largest are cut, so that one giant does not crowd out the code."""
    starts, heading, line_start = [], b"", True
    while piece := patches.readline(PIECE_BYTES):
        # A file that became a link has two patches under one heading.
        if line_start and piece.startswith(b"diff --git ") and piece != heading:
            starts.append(patches.tell() - len(piece))
            heading = piece
        line_start = piece.endswith(b"\n")
    lengths = [end - start for start, end in zip(starts, [*starts[1:], patches.tell()], strict=True)]
    limit = budget
    for place, length in enumerate(sorted(lengths)):
        limit = budget // (len(lengths) - place)
        if length > limit:
            break
        budget -= length
    known, diffs = secrets(), []
    for start, length in zip(starts, lengths, strict=True):
        patches.seek(start)
        diffs.append(bounded(patches.read(min(length, limit + PIECE_BYTES)), limit, known))
    return diffs
