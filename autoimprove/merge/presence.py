"""Which of a run's changes a branch has now, however they got there. Nothing is written to the repository."""

from collections.abc import Sequence
from functools import cache
from itertools import chain
from typing import Literal

from autoimprove.merge.changes import Step, arrivals, stretches
from autoimprove.system.git import SUBMODULE, SYMLINK, Entry, FileChange, Repository

Presence = Literal["present", "reverted", "absent"]
# A file as git has it, or the text that a trial merge gave it. None where there is no such file.
_Version = Entry | bytes | None
_Files = dict[str, _Version]

# A squash merge leaves no record, so this many of the latest commits that touch the same files are read.
_MOST_COMMITS = 40
# More paths than this do not fit on a command line everywhere.
_MOST_PATHS = 500


class _Conflict(Exception):
    pass


def presence(repo: Repository, base: str, steps: Sequence[Step], tip: str) -> dict[int, Presence]:
    """By experiment id. A change that arrived, and whose lines were then edited further, is still present."""
    found: dict[int, Presence] = {}
    if steps and tip != base:
        found = _read_history(repo, base, steps, tip)
    return {step.experiment.id: found.get(step.experiment.id, "absent") for step in steps}


def conflicts(repo: Repository, steps: Sequence[Step], tip: str) -> list[str]:
    """The paths at which these changes cannot be merged into `tip`."""
    if not steps:
        return []
    trial = _Trial(repo, stretches(steps))
    files, paths = trial.files_at(tip, steps[0].old), set()
    for edit in chain(*trial.edits):
        try:
            files[edit.path] = trial.merge(edit.old, edit.new, files[edit.path])
        except _Conflict:
            paths.add(edit.path)
    return sorted(paths)


def _read_history(repo: Repository, base: str, steps: Sequence[Step], tip: str) -> dict[int, Presence]:
    """Go back from the tip, until each change is seen to be there or to have been taken out."""
    arrived = arrivals(repo, base, tip)
    recorded = {step.experiment.id: arrived[step.new] for step in steps if step.new in arrived}
    trial = _Trial(repo, [(step.old, step.new) for step in steps])
    edits = {step.experiment.id: each for step, each in zip(steps, trial.edits, strict=True)}
    touching = repo("rev-list", "--first-parent", f"-{_MOST_COMMITS}", tip, f"^{base}", "--", *trial.pathspec)
    found: dict[int, Presence] = {}
    gone: set[int] = set()
    for commit in dict.fromkeys([tip, *touching.split()]):
        has, lacks = trial.compare(edits, trial.files_at(commit, base))
        for each in has - found.keys():
            found[each] = "reverted" if each in gone else "present"
        gone |= lacks
        for each in (lacks & recorded.keys()) - found.keys():
            found[each] = "reverted" if repo.is_ancestor(recorded[each], commit) else "present"
        if len(found) == len(steps):
            break
    return {**dict.fromkeys(recorded, "present"), **found}


class _Trial:
    """Merges edits into files that are held in memory. A file that is renamed goes by its first name."""

    def __init__(self, repo: Repository, changes: Sequence[tuple[str, str]]) -> None:
        self._repo = repo
        self._blob = cache(repo.read_blob)
        self._merge_texts = cache(self._merge_file)
        self._first_names: dict[str, str] = {}
        self.edits = [self._edits(old, new) for old, new in changes]
        self.pathspec = list(self._first_names) if len(self._first_names) <= _MOST_PATHS else []

    def files_at(self, commit: str, start: str) -> _Files:
        """The edited files in a commit, including those that the user has renamed since `start`."""
        entries = self._repo.entries(commit, self.pathspec)
        files: _Files = dict.fromkeys(self._first_names.values())
        files |= {first: entries[name] for name, first in self._first_names.items() if name in entries}
        if not all(files.values()):
            for old, new in self._renames(start, commit).items():
                if old in files and not files[old]:
                    files[old] = self._repo.entries(commit, [new])[new]
        return files

    def compare(self, edits: dict[int, list[FileChange]], files: _Files) -> tuple[set[int], set[int]]:
        """The changes that the files have, and those that they plainly lack. The rest cannot be told."""
        has, lacks, without = set(), set(), dict(files)
        # A later change may hide an earlier one, so each is taken out before the one under it is looked for.
        for each in reversed(edits):
            if self._effects(edits[each], without) == {"none"}:
                has.add(each)
                self._carry([FileChange(edit.path, edit.new, edit.old) for edit in edits[each]], without)
        with_all = dict(files)
        for each in edits:
            if each not in has and self._effects(edits[each], with_all) == {"changes"}:
                lacks.add(each)
                self._carry(edits[each], with_all)
        # Changes that cancel each other out would seem to be everywhere.
        differing = {path for path in files if not self._equal(files[path], without[path])}
        return {each for each in has if any(edit.path in differing for edit in edits[each])}, lacks

    def merge(self, old: _Version, new: _Version, current: _Version) -> _Version:
        if self._equal(current, old) or self._equal(current, new):
            return new
        old_text, new_text, current_text = map(self._text, (old, new, current))
        if old_text is None or new_text is None or current_text is None:
            raise _Conflict
        if (text := self._merge_texts(old_text, new_text, current_text)) is None:
            raise _Conflict
        return text

    def _edits(self, old: str, new: str) -> list[FileChange]:
        edits = {each.path: each for each in self._repo.changes(old, new)}
        if any(each.new is None for each in edits.values()):
            for source, target in self._renames(old, new).items():
                edits[source] = FileChange(source, edits[source].old, edits.pop(target).new)
                self._first_names[target] = self._first_names.get(source, source)
        return [
            FileChange(self._first_names.setdefault(path, path), each.old, each.new)
            for path, each in edits.items()
        ]

    def _renames(self, old: str, new: str) -> dict[str, str]:
        rows = self._repo.fields("diff-tree", "-r", "-z", "-M", "--name-status", "--diff-filter=R", old, new)
        return dict(zip(rows[1::3], rows[2::3], strict=True))

    def _effects(self, edits: list[FileChange], files: _Files) -> set[str]:
        effects = set()
        for edit in edits:
            try:
                result = self.merge(edit.old, edit.new, files[edit.path])
                effects.add("none" if self._equal(result, files[edit.path]) else "changes")
            except _Conflict:
                effects.add("conflicts")
        return effects

    def _carry(self, edits: list[FileChange], files: _Files) -> None:
        for edit in edits:
            try:
                files[edit.path] = self.merge(edit.old, edit.new, files[edit.path])
            except _Conflict:
                files[edit.path] = edit.new

    def _equal(self, one: _Version, other: _Version) -> bool:
        if isinstance(one, bytes) or isinstance(other, bytes):
            return self._text(one) == self._text(other)
        return one == other

    def _text(self, version: _Version) -> bytes | None:
        if isinstance(version, Entry):
            return None if version.mode in (SYMLINK, SUBMODULE) else self._blob(version.oid)
        return version

    def _merge_file(self, old: bytes, new: bytes, current: bytes) -> bytes | None:
        text, clean = self._repo.merge_texts({"current": current, "old": old, "new": new})
        return text if clean else None
