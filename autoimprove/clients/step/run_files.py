"""The files that a step-mode run has charge of: which were edited, and moving them from one commit to another."""

import os
import posixpath
from collections.abc import Callable, Collection, Iterable
from pathlib import Path

from autoimprove.agent.candidate import MOST_BYTES, MOST_FILES
from autoimprove.clients.step.resting import Resting
from autoimprove.clients.step.saved_checkout import SavedCheckout, marker_folder
from autoimprove.readiness.git_step import AGENT_FOLDERS
from autoimprove.system import raw_files, trees, user_index
from autoimprove.system.checkout_config import CheckoutConfig, is_tool_cache
from autoimprove.system.conversion import Entries
from autoimprove.system.git import Git, Repository
from autoimprove.system.raw_files import Files
from autoimprove.system.saved_edits import SavedEdit
from autoimprove.system.working_tree import Head, Tell, WorkingTree, Write


def survey(repo: Repository, commit: str) -> tuple[list[str], list[str]]:
    """The files of `commit` that differ on disk, and the other files there that git does not ignore.

    It looks through an index of its own, so commits, staging and `assume-unchanged` hide nothing.
    """
    # Kept between commands, so that only the files whose times have changed are read again.
    index = marker_folder(repo) / "index"
    index.parent.mkdir(exist_ok=True)
    index.with_suffix(".lock").unlink(missing_ok=True)
    git = Git(repo.git_dir, repo.work_tree, index)
    if git.attempt("read-tree", "--reset", commit).returncode:
        index.unlink(missing_ok=True)
        git("read-tree", commit)
    git.attempt("update-index", "-q", "--refresh")
    changed = git.fields("diff-files", "-z", "--name-only", "--no-renames", "--ignore-submodules=all")
    return changed, git.fields("ls-files", "-z", "--others", "--exclude-standard")


def uncopyable(root: Path, paths: Collection[str]) -> list[str]:
    """Those that are whole repositories, unreadable, or too much to hold in memory."""
    sizes = {path: (root / path).lstat().st_size for path in paths if trees.is_storable(root, path)}
    too_much = len(sizes) > MOST_FILES or sum(sizes.values()) > MOST_BYTES
    files = [path for path in sizes if too_much or not os.access(root / path, os.R_OK, follow_symlinks=False)]
    return [*files, *(path for path in paths if path.endswith("/"))]


class RunFiles:
    """Paths are relative to the repository's root."""

    def __init__(
        self,
        tree: WorkingTree,
        original: SavedCheckout,
        config: CheckoutConfig,
        in_scope: Callable[[str], bool],
        tell: Tell,
    ) -> None:
        self.resting = Resting(tree, original)
        self._tree, self._repo, self._root = tree, tree.repo, tree.repo.work_tree
        self._original, self._config, self._in_scope, self._tell = original, config, in_scope, tell
        # With its copy gone, an edit of the user's could not be told from the agent's.
        self._alone = {*original.alone, *(set(original.shared) - self.resting.edited)}

    def edits(self, commit: str) -> list[str]:
        """Where the disk differs from resting on `commit`, less the files that are none of the run's business."""
        changed, new = survey(self._repo, commit)
        found = self._ours({*changed, *self.resting.edited, *filter(self._is_new_work, new)})
        bulky = set(uncopyable(self._root, found))
        on_disk = self._tree.read([path for path in found if path not in bulky])
        resting = self.resting.files(commit, on_disk)
        return [path for path in found if path in bulky or on_disk[path] != resting[path]]

    def put(self, target: str, known: str, what: str, judged: Files, head: Head | None = None) -> None:
        """Bring the files and the index from the commit `known` to `target`, saving whatever else they hold.

        `judged` are edits that have a copy already.
        """
        repo, tree = self._repo, self._tree
        user_index.require_idle(repo)
        edited = self.edits(target)
        if bulky := set(uncopyable(self._root, edited)):
            bulky &= set(self.edits(known))
            self._move_out(bulky)
        # Those that git ignores are among no edits.
        leaving = self._ours(each.path for each in repo.changes(known, target) if not each.new)
        paths = [path for path in {*edited, *leaving} if not path.endswith("/")]
        on_disk = tree.read(paths)
        expected, wanted = self.resting.files(known, on_disk), self.resting.files(target, on_disk)
        in_the_way = raw_files.occupants(self._root, wanted)
        tree.refuse_occupied([path for path in in_the_way if _within(path, self._alone)])
        self._move_out(in_the_way)
        base = {**expected, **judged, **dict.fromkeys(bulky)}
        if unsaved := {
            path: file
            for path, file in on_disk.items()
            if file not in (expected[path], base[path], wanted[path])
        }:
            saved = SavedEdit.create(repo, what, base, unsaved)
            self._tell(f"{what} ({tree.names(unsaved)}) were saved and put back. {saved.advice}")
        tree.write(Write(on_disk, wanted, self._index_changes(target, known), head))

    def _index_changes(self, target: str, known: str) -> Entries:
        repo, tree = self._repo, self._tree
        wanted = self.resting.index(target, user_index.staged(repo, target))
        leaving = {
            path: entry for path, entry in user_index.read(repo, wanted).items() if entry != wanted[path]
        }
        committed = repo.entries(known) if leaving else {}
        staged = {path: entry for path, entry in leaving.items() if entry and entry != committed.get(path)}
        # A staged version that is not on disk too would be left to `git gc`.
        if only_staged := {path: staged[path] for path in tree.conversion.edited(tree.read(staged), staged)}:
            saved = save_staged(tree, only_staged, known)
            self._tell(f"What was staged ({tree.names(only_staged)}) differed from the files. {saved.advice}")
        return {path: wanted[path] for path in leaving}

    def _is_new_work(self, path: str) -> bool:
        if _within(path, self._original.folders) and not self._in_scope(path):
            return False
        return not (
            is_tool_cache(path) or _within(path, self._alone) or _within(path, self._config.by_products)
        )

    def _ours(self, paths: Iterable[str]) -> list[str]:
        def changes_by_itself(path: str) -> bool:
            agents_own = not AGENT_FOLDERS.isdisjoint(path.split("/"))
            return agents_own or path in self._config.rewritten or posixpath.basename(path) == "program.md"

        ours = (path for path in paths if path not in self._alone)
        return sorted(path for path in ours if not changes_by_itself(path) or self._in_scope(path))

    def _move_out(self, paths: Collection[str]) -> None:
        if paths:
            names = self._tree.names(paths)
            saved = SavedEdit.create(self._repo, f"Moved out of the checkout: {names}", {}, {})
            self._tell(f"To recover {names}, copy it back. It is saved in {saved.folder}")
            saved.move_in(self._root, paths)


def save_staged(tree: WorkingTree, entries: Entries, commit: str) -> SavedEdit:
    committed = tree.repo.entries(commit)
    before = user_index.blobs(tree.repo, {path: committed.get(path) for path in entries})
    after = user_index.blobs(tree.repo, entries)
    return SavedEdit.create(tree.repo, "Staged versions", {path: before.get(path) for path in after}, after)


def _within(path: str, places: Collection[str]) -> bool:
    """A place that ends in a slash is a folder."""
    return any(each in places for each in (path, *(f"{folder}/" for folder in raw_files.folders_of(path))))
