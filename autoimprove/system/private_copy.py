"""A copy of a commit's files outside the repository, tracked by an index that nothing inside it can reach."""

import os
import shutil
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from autoimprove.system import checkout_extras, large_files, trees
from autoimprove.system.cache import Cache
from autoimprove.system.checkout_config import REVEALED, CheckoutConfig, KeepNew
from autoimprove.system.files import is_real, open_up, read_json, remove, write_json
from autoimprove.system.git import FileChange, Git, GitError
from autoimprove.system.manifests import is_manifest
from autoimprove.system.project import Project
from autoimprove.system.store import FOLDER
from autoimprove.system.untracked import Snapshot

_MOST_NAMED = 50
# Beyond an index of this size, two gits at once are faster than one.
_LARGE_INDEX_BYTES = 200_000


@dataclass
class _Contents:
    """What is in the checkout. Stored beside it, so that `setup:` survives from one process to the next."""

    made_with: str = ""
    commit: str | None = None
    tree: str | None = None
    prepared: bool = False
    built: bool = False
    tested: bool = False
    # The links, and what `setup:` made.
    fixtures: list[str] = field(default_factory=list)
    # The links that are there for a `read` grant.
    granted: list[str] = field(default_factory=list)
    # What `build` and `test` made for this commit. None until one of them has run.
    outputs: list[str] | None = None
    shared: large_files.Shared = field(default_factory=dict)
    # False from the start of a command until the next sweep.
    swept: bool = True
    used_at: float = 0.0


class PrivateCopy:
    """`reveal` makes a checkout that holds the holdout files. Names of equal length give paths of equal length."""

    def __init__(self, project: Project, config: CheckoutConfig, name: str, *, reveal: bool = False) -> None:
        self.project = project
        self.config = config
        self._reveal = reveal
        self._home = project.area / (REVEALED if reveal else "") / name
        self.root = self._home / "tree" / checkout_extras.last_folders(project.repo.work_tree, config.links)
        self.path = self.root / project.prefix
        self._index = self._home / "index"
        self.git = Git(project.repo.git_dir, self.root, self._index, project.conversion.workspace_settings)
        self._made_with = repr(
            (config.setup, config.links, config.hidden, config.hidden_links, reveal, "layers")
        )
        self._contents = _Contents(**read_json(self._home / "contents.json", {}))
        self._cache = Cache(project, self.root, config.cache)
        self._read_snapshots()

    @property
    def commit(self) -> str | None:
        return self._contents.commit

    @property
    def tree(self) -> str | None:
        """What was checked out, which lacks the holdout files."""
        return self._contents.tree

    @property
    def tested(self) -> bool:
        return self._contents.tested

    @property
    def built(self) -> bool:
        return self._contents.built

    def mark_built(self) -> None:
        self._contents.built = True

    def mark_tested(self) -> None:
        self._contents.tested = True
        self._save()

    def _check_out(self, commit: str) -> None:
        """Make the tracked files those of `commit`. The caller saves the contents, once `setup:` has run."""
        contents = self._open()
        repo = self.project.repo
        hiding = bool(self.config.hidden) and not self._reveal
        tree = trees.with_entries(repo, commit, dict.fromkeys(self.config.hidden)) if hiding else commit
        if hiding or not repo.has_ref_to(commit):
            trees.hold(repo, tree)
        try:
            changes = repo.changes(contents.tree, tree) if contents.tree and contents.tree != tree else []
        except GitError:
            # No ref holds a tree that lacks the holdout files, so `git gc` may have taken it.
            self.delete()
            contents, changes = self._open(), []
        changed = [change.path for change in changes]
        only_edits = 0 < len(changes) <= _MOST_NAMED and all(map(_is_plain_edit, changes))
        # After a crash the index may hold an edit too, which no sweep would see.
        if unswept := not contents.swept:
            self.sweep()
        if changed:
            self._outwait_coarse_clocks()
            self._drop_outputs(contents.outputs or [])
        if contents.tree:
            changed += large_files.unshare_changed(self.project, self.git, contents.shared, changed)
        elif self.config.large:
            contents.shared = large_files.share(self.project, self.git, tree, self.config.large)
        if any(is_manifest(path) for path in changed):
            contents.prepared = False
        before, contents.tree = contents.tree, None
        self._save()  # With no tree on record, a crash from here on makes the checkout anew.
        if changed or unswept or not before:
            only_those = bool(before) and only_edits and not (contents.shared or unswept)
            self._reset_to(tree, changed, only_those=only_those)
        self._write_git_dir(commit, tree, before if hiding else None, hiding)
        if (self.root / ".gitmodules").exists():
            checkout_extras.fill_submodules(repo, commit, self.root, self._home / "submodules")
        self.path.mkdir(parents=True, exist_ok=True)
        contents.commit, contents.tree = commit, tree

    def _add_links(self) -> None:
        config = self.config
        links = (*config.links, *config.hidden_links) if self._reveal else config.links
        leave_out = () if self._reveal else (*config.hidden, *config.hidden_links)
        for path in links:
            checkout_extras.link(self.project.repo.work_tree, self.root, path, leave_out)

    def _mark_prepared(self) -> None:
        """Take the untracked files as they are now for what every commit starts from."""
        assert self.tree
        modified, new = self.survey()
        if modified:
            self._reset_to(self.tree, modified)
        self._contents.fixtures += new
        self._after_setup.take(self._contents.fixtures)
        self._contents.prepared = self._contents.swept = True

    def _make_room(self) -> None:
        """Delete all that a command could have filled the disk with, before anything else has to be written."""
        contents = self._contents
        remove(self.root / ".git")
        listed = self.git.fields("ls-files", "-z", "--directory", "--modified", "--others")
        self.discard(listed)
        contents.fixtures, contents.prepared, contents.commit = [], False, None
        self._drop_outputs([])
        self._save()

    def _unshare_spoiled(self) -> bool:
        """Replace the shared files that were written to by copies of this checkout's own. Says if there were any."""
        if spoiled := large_files.unshare_changed(self.project, self.git, self._contents.shared):
            self.discard(spoiled)
            self.git("checkout-index", "--force", "--index", "--", *spoiled)
            self._save()
        return bool(spoiled)

    def _link_granted(self) -> None:
        """A `read` of an untracked file in the user's checkout makes it part of the workspace, while it is granted."""
        origin, contents = self.config.origin(self.project), self._contents
        paths = origin.paths((*self.config.allow, *self.config.agent_allow), "read")
        inside = [path.relative_to(origin.work_tree) for path in paths if origin.work_tree in path.parents]
        wanted = [path.as_posix() for path in inside if {".git", FOLDER}.isdisjoint(path.parts)]
        self.discard([path for path in contents.granted if path not in wanted])
        contents.granted = [path for path in contents.granted if path in wanted]
        holdout = (*self.config.hidden, *self.config.hidden_links)
        for path in wanted:
            if not os.path.lexists(self.root / path):
                checkout_extras.link(origin.work_tree, self.root, path, holdout)
                contents.granted.append(path)

    def reset(self) -> None:
        """Go back to just after `setup`. Unlike a sweep, this spares no build folder."""
        self.discard(self.survey()[1])
        self._drop_outputs([])
        self.sweep()

    def link(self, paths: Sequence[str]) -> None:
        """Add links without making the checkout anew, which would lose the files put there to be tried."""
        for path in paths:
            checkout_extras.link(self.project.repo.work_tree, self.root, path, ())
        self.config = replace(self.config, links=(*self.config.links, *paths))

    @contextmanager
    def spare_index(self) -> Iterator[Git]:
        with tempfile.TemporaryDirectory(prefix="autoimprove-") as folder:
            yield Git(self.git.git_dir, self.root, Path(shutil.copy2(self._index, folder)), self.git.settings)

    def touch(self) -> None:
        """Note that the files may change from here on."""
        if self._contents.swept:
            self._contents.swept = False
            self._save()

    def survey(self) -> tuple[list[str], list[str]]:
        """The tracked files that changed, and the new files and folders that are no fixture."""
        large_files.unshare_changed(self.project, self.git, self._contents.shared)
        listing, both = ("ls-files", "-z", "-t", "--directory"), ("--modified", "--others")
        parts = [(each,) for each in both] if self._index.stat().st_size > _LARGE_INDEX_BYTES else [both]
        with ThreadPoolExecutor(2) as pool:
            answers = list(pool.map(lambda part: self.git.attempt(*listing, *part), parts))
        rows = os.fsdecode(b"".join(each.stdout for each in answers)).split("\0")[:-1]
        if any(each.returncode or b"Permission denied" in each.stderr for each in answers):
            open_up(self.root)  # git skips a folder that it cannot read, with only a warning.
            rows = self.git.fields(*listing, *both)
        fixtures = {*self._contents.fixtures, *self._contents.granted}
        new = [row[2:] for row in rows if row[0] == "?" and row[2:] not in fixtures]
        modified = [row[2:] for row in rows if row[0] != "?"]
        untouched = self.project.conversion.untouched(self.root, self.tree, modified) if self.tree else set()
        return [path for path in modified if path not in untouched], new

    def sweep(self, *, keep_new: KeepNew = False) -> list[str]:
        """Undo what a command wrote, except for the cache. Returns the tracked files that it changed.

        The untracked files that `keep_new` spares are what later sweeps go back to.
        """
        contents, (modified, new) = self._contents, self.survey()
        if keep_new:
            known = set(contents.outputs or ())
            fresh = [path for path in new if path not in known and keep_new == "usual"]
            strange = {path for path in self.config.unusual(fresh) if not self._cache.holds(path)}
            self.discard(strange)
            self._keep([path for path in new if path not in strange])
        elif contents.outputs is None or not self._after_test.restore([*contents.fixtures, *new]):
            self._drop_outputs(new)
        if modified:
            self._reset_to(self.tree or self.git("write-tree"), modified)
        contents.swept = True
        self._save()
        return modified

    def keep_outputs(self) -> None:
        self._keep(self.survey()[1])

    def _keep(self, new: Sequence[str]) -> None:
        self._contents.outputs = list(new)
        self._after_test.take([*self._contents.fixtures, *new])

    def written(self) -> list[str]:
        """The untracked files that the next sweep would undo."""
        snapshot = self._after_setup if self._contents.outputs is None else self._after_test
        return snapshot.written_since([*self._contents.fixtures, *self.survey()[1]])

    def discard(self, paths: Iterable[str]) -> None:
        for path in paths:
            if not is_real((self.root / path).parent):
                continue  # It would be someone else's file.
            try:
                remove(self.root / path)
            except PermissionError:
                open_up(self.root)
                remove(self.root / path)

    def mark_clean(self, tree: str, changed: Sequence[str]) -> None:
        """Note that the index and the files hold `tree` and nothing else."""
        self._contents.tree, self._contents.commit, self._contents.swept = tree, None, True
        # An agent's `git clean` takes the links, and what `setup:` made.
        left = [path for path in self._contents.fixtures if os.path.lexists(self.root / path)]
        self._contents.prepared &= left == self._contents.fixtures and not any(map(is_manifest, changed))
        self._contents.fixtures = left
        self._save()

    def stamps(self, paths: Sequence[str]) -> dict[str, int]:
        """Change times, which show a file that was rewritten and then put back."""
        return {path: (self.root / path).lstat().st_ctime_ns for path in paths if (self.root / path).exists()}

    def delete(self) -> None:
        remove(self._home)
        self._contents = _Contents()
        self._read_snapshots()

    def _read_snapshots(self) -> None:
        self._after_setup, self._after_test = (
            Snapshot(self.root, self._home / name, self._cache) for name in ("after-setup", "after-test")
        )

    def _drop_outputs(self, new: Sequence[str]) -> None:
        """Go back to what `setup:` made. If that is spoiled for good, the next load makes it again."""
        contents = self._contents
        contents.outputs, contents.built, contents.tested = None, False, False
        if not self._after_setup.restore([*contents.fixtures, *new]):
            self.discard(contents.fixtures)
            contents.fixtures, contents.prepared, contents.commit = [], False, None

    def _open(self) -> _Contents:
        contents = self._contents
        intact = contents.tree and self._index.exists() and self.root.is_dir()
        if not intact or contents.made_with != self._made_with:
            self.delete()
            self._contents.made_with = self._made_with
            self.root.mkdir(parents=True)
        if self.config.hidden or self.config.hidden_links:
            (self.project.area / REVEALED).mkdir(exist_ok=True)  # Only what exists can be hidden.
        self._index.with_suffix(".lock").unlink(missing_ok=True)
        return self._contents

    def _reset_to(self, tree: str, changed: Sequence[str], *, only_those: bool = False) -> None:
        folders = {(self.root / path).parent for path in changed}
        if any(os.path.isdir(each) and not os.access(each, os.W_OK | os.X_OK) for each in folders):
            open_up(self.root)
        if only_those:  # It spares a look at every other file.
            self.git("restore", f"--source={tree}", "--staged", "--worktree", "--", *changed)
        else:
            self.git("read-tree", "--reset", "-u", tree)
        for path in changed:
            checkout_extras.drop_bytecode(self.root / path)

    def _write_git_dir(self, commit: str, tree: str, copied: str | None, hiding: bool) -> None:
        repo = self.project.repo
        if hiding:
            objects, shared = self._home / "objects", self._contents.shared
            known = [copied] if copied and self.commit else []
            known += [entry.oid for entry in repo.entries(tree, shared).values()] if shared else []
            head = checkout_extras.copy_tree_objects(repo, tree, objects, known)
            checkout_extras.write_git_dir(self.root, head, objects, self._index, {})
        else:
            checkout_extras.write_git_dir(
                self.root, commit, repo.common_dir / "objects", self._index, repo.history_files
            )

    def _outwait_coarse_clocks(self) -> None:
        """A build that compares whole seconds would miss an edit made in the second of its last output."""
        if self.config.by_products and int(time.time()) == int(self._contents.used_at):
            time.sleep(1.02 - time.time() % 1)

    def _save(self) -> None:
        write_json(self._home / "contents.json", vars(self._contents))


def _is_plain_edit(change: FileChange) -> bool:
    regular = all(side and side.mode.startswith("100") for side in (change.old, change.new))
    return regular and not change.path.endswith(".gitattributes")
