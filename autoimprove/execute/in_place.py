"""`workspace: in-place`: commands run in the user's checkout, with a commit's files lent to it."""

import os
import sys
import threading
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from stat import S_ISDIR

from autoimprove.errors import NotReady
from autoimprove.execute.checkout import CheckoutChanged
from autoimprove.execute.running import OwnFiles
from autoimprove.system.cache import Cache
from autoimprove.system.checkout_config import CheckoutConfig, KeepNew, is_tool_cache
from autoimprove.system.git import Entry, FileChange, parse_changes
from autoimprove.system.project import Project
from autoimprove.system.store import FOLDER
from autoimprove.system.untracked import Listing, list_files
from autoimprove.system.working_tree import WorkingTree, Write

_Stat = tuple[int, int, int] | None


class InPlaceCheckout(OwnFiles):
    """`base` is the run's first commit: what the user has committed since stays put."""

    shared = tested = True

    def __init__(self, project: Project, config: CheckoutConfig, base: str) -> None:
        super().__init__(project, config)
        self.commit: str | None = None
        self.built = False
        self._base = base
        self._tree = WorkingTree(project)
        self._lent: list[str] = []
        self._cache = Cache(project, self.root, config.cache)
        self._before_run: Listing = {}
        # From the first load until the release: the tracked files as last seen, and those that others changed.
        self._seen: dict[str, _Stat] | None = None
        self._changed: set[str] = set()
        self._watched: set[str] = set()
        self._made_by_run: dict[str, set[tuple[str, Entry | None]]] = {}

    def mark_built(self) -> None:
        self.built = True

    def mark_tested(self) -> None:
        """Both sides share the files, so a test run says nothing lasting about them."""

    def load(self, commit: str, cancel: threading.Event | None = None) -> None:
        if commit == self.commit:
            return
        self._take_back()
        self.reset()
        if self._seen is None:
            self._seen = self._stat(self._tracked())
        if changes := self._changes_to(commit):
            before = self._tree.read([change.path for change in changes])
            if edited := self._tree.conversion.edited(before, {each.path: each.old for each in changes}):
                raise NotReady(
                    f"In-place measuring would overwrite your edits to {self._tree.names(edited)}.",
                    "Move those edits away, or commit them and start anew with `autoimprove --fresh`.",
                )
            entries = {change.path: change.new for change in changes}
            self._notice(entries)
            self._tree.lend(Write(before, self._tree.conversion.to_files(entries, before), entries))
            self._lent = list(entries)
            self._seen |= self._stat(entries)
        self.commit = commit

    def release(self) -> None:
        """Put the user's files back. Raises if any tracked file changed while the commands ran."""
        try:
            self._take_back()
            changed = sorted(set(self.survey()[0]) - set(self.config.rewritten))
        finally:
            self._seen, self._changed = None, set()
        # An interruption or an error on its way out says more.
        if changed and not sys.exception():
            # A candidate that rewrote a test must not get a second try against it.
            raise (CheckoutChanged if self._watched.isdisjoint(changed) else NotReady)(
                f"{self._tree.names(changed)} changed while a candidate was measured in place, so it got no verdict.",
                "Nothing was reverted. Look at `git diff`, then run the same command again.",
            )

    def keeping_caches(self) -> AbstractContextManager[None]:
        return self._layers.keeping_caches()

    def reset(self) -> None:
        self.built = False
        self._layers.drop_build()

    def survey(self) -> tuple[list[str], list[str]]:
        """The tracked files that changed since the last survey. New files may be the user's, so none is listed."""
        if self._seen is not None:
            self._notice({*self._seen, *self._tracked()})
        changed, self._changed = sorted(self._changed), set()
        return changed, []

    def sweep(self, *, keep_new: KeepNew = False) -> list[str]:
        """Nothing is deleted from the user's checkout."""
        return []

    def keep_outputs(self) -> None:
        self._before_run = self._untracked()

    def written(self) -> list[str]:
        """The untracked files that are new or changed since `keep_outputs`, and no part of the cache."""
        changed = (
            path for path, stamp in self._untracked().items() if stamp and stamp != self._before_run.get(path)
        )
        return sorted(path for path in changed if not self._cache.holds_file(path))

    def _untracked(self) -> Listing:
        tops = self.project.repo.fields("ls-files", "-z", "--others", "--directory")
        return list_files(self.root, (top for top in tops if FOLDER not in top.split("/")), self._cache)

    def stamps(self, paths: Sequence[str]) -> dict[str, int]:
        self._watched.update(paths)
        present = [path for path in paths if (self.root / path).exists() and not is_tool_cache(path)]
        return {path: (self.root / path).lstat().st_ctime_ns for path in present}

    def delete(self) -> None:
        self._layers.delete()
        self.release()

    def _take_back(self) -> None:
        lent, self._lent, self.commit = self._lent, [], None
        try:
            if lent:
                self._notice(lent)
        finally:
            self._tree.take_back()
        if self._seen is not None:
            self._seen |= self._stat(lent)

    def _changes_to(self, commit: str) -> list[FileChange]:
        """How `commit` differs from the checkout, less what the user has committed since the run began."""
        repo, head = self.project.repo, self.project.repo.head()
        changes = repo.changes(head, commit)
        if head == self._base or not changes:
            return changes
        if head not in self._made_by_run:
            self._made_by_run = {head: self._versions_made_by_run()}
        since = repo.changes(self._base, head)
        users = {
            each.path: each.old for each in since if (each.path, each.new) not in self._made_by_run[head]
        }
        if both := [each.path for each in changes if each.path in users and each.new != users[each.path]]:
            raise NotReady(
                f"In-place measuring would overwrite what you have committed to {self._tree.names(both)}.",
                f"Start anew from there with `autoimprove --fresh`, or go back: git switch --detach {self._base[:12]}",
            )
        return [each for each in changes if each.path not in users]

    def _versions_made_by_run(self) -> set[tuple[str, Entry | None]]:
        """These reach HEAD in step mode, and through `apply`. Every candidate is pinned under its run's name."""
        repo = self.project.repo
        listed = repo(
            "for-each-ref", "--format=%(refname) %(objectname) %(parent)", "refs/autoimprove/*/[0-9]*-*"
        )
        pins = [(ref.split("/")[2], rest) for ref, *rest in map(str.split, listed.splitlines())]
        runs = {run for run, (_, *parents) in pins if parents == [self._base]}
        commits = "".join(f"{commit}\n" for run, (commit, *_) in pins if run in runs)
        rows = repo.fields(
            "diff-tree", "--stdin", "--no-commit-id", "-r", "-z", "--no-renames", stdin=commits.encode()
        )
        return {(change.path, change.new) for change in parse_changes(rows)}

    def _tracked(self) -> list[str]:
        return self.project.repo.fields("ls-files", "-z")

    def _stat(self, paths: Iterable[str]) -> dict[str, _Stat]:
        def stat(path: str) -> _Stat:
            try:
                found = os.lstat(f"{self.root}/{path}")
            except OSError:
                return None
            return None if S_ISDIR(found.st_mode) else (found.st_mtime_ns, found.st_size, found.st_mode)

        return {path: stat(path) for path in paths if not is_tool_cache(path)}

    def _notice(self, paths: Iterable[str]) -> None:
        assert self._seen is not None
        now = self._stat(paths)
        self._changed.update(path for path in now if now[path] != self._seen.get(path))
        self._seen |= now
