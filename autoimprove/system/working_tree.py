"""The one writer of the user's checkout: its files, its index and HEAD change together or not at all.

A write first copies what it will replace, then puts itself on record, and only then touches the checkout.
While the record exists the write can be undone, by this process or by the next.
"""

import atexit
import fcntl
import os
import stat
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

import msgspec

from autoimprove.errors import NotReady
from autoimprove.system import checkout_extras, raw_files, saved_edits, signals, trees, user_index
from autoimprove.system.conversion import Entries
from autoimprove.system.files import read_json, remove, write_json
from autoimprove.system.git import GitError
from autoimprove.system.project import Project
from autoimprove.system.raw_files import Files
from autoimprove.system.saved_edits import SavedEdit
from autoimprove.system.store import try_lock
from autoimprove.text import one_line, some

# Hears where something of the user's was saved.
Tell = Callable[[str], None]
# Moving HEAD is a write's last step. With this file among the copies and HEAD moved, the write was whole.
_ONLY_HEAD_LEFT = "written"


@dataclass(frozen=True)
class Head:
    commit: str
    # None for a detached HEAD.
    branch: str | None


@dataclass(frozen=True)
class Write:
    """`before` is what the caller saw on disk. If the user has changed any of it since, nothing is written."""

    before: Files
    after: Files
    # What git holds for the new files. It goes into the index, unless the files are only lent.
    entries: Entries = field(default_factory=dict)
    head: Head | None = None


@dataclass(frozen=True)
class _Record:
    # Holds before/, after/ and staged/.
    copies: str
    paths: list[str]
    # The modes of the folders around those paths, where they existed.
    folders: dict[str, int]
    entries: Entries
    staged: Entries
    old_head: Head

    @classmethod
    def read(cls, path: Path) -> "_Record | None":
        stored = read_json(path)
        return msgspec.convert(stored, cls) if stored else None


class WorkingTree:
    """Paths are relative to the repository's root."""

    def __init__(self, project: Project) -> None:
        self.conversion = project.conversion
        self._project = project
        self.repo = project.repo
        self._root = project.repo.work_tree
        self._record = project.repo.git_dir / "autoimprove" / "write.json"
        self._loan: ExitStack | None = None

    def read(self, paths: Collection[str]) -> Files:
        return raw_files.read_all(self._root, paths)

    def names(self, paths: Collection[str]) -> str:
        return some([self._project.from_root(path) for path in paths])

    def refuse_occupied(self, paths: Collection[str]) -> None:
        if paths:
            raise NotReady(
                f"Untracked files are in the way, so nothing was changed: {self.names(paths)}.",
                "Move them away, then run this again.",
            )

    def write(self, write: Write) -> None:
        if write.after == write.before and not (write.entries or write.head):
            return
        with signals.deferred(), self._lock():
            self._carry_out(write, lend=False)
            self._forget()

    def lend(self, write: Write) -> None:
        """Write the files alone, and keep the checkout until `take_back`."""
        with signals.deferred(), ExitStack() as held:
            held.enter_context(self._lock())
            self._carry_out(write, lend=True)
            self._loan = held.pop_all()
            # A signal can come at any point of the borrower's own clearing up.
            atexit.register(self.take_back)

    def take_back(self) -> None:
        """Does nothing unless files are lent."""
        with signals.deferred():
            loan, self._loan = self._loan, None
            if loan:
                atexit.unregister(self.take_back)
                with loan:
                    self._undo()

    def recover(self, edit: SavedEdit, tell: Tell) -> list[str]:
        """Merge a saved edit into the files as they are now. Returns those in which it conflicts."""
        now, before = self.read(edit.paths), edit.before()
        merged = {
            path: self.conversion.merge(now[path], before[path], file) for path, file in edit.after().items()
        }
        if conflicts := {path: now[path] for path, (_, clean) in merged.items() if not clean}:
            saved = SavedEdit.create(self.repo, f"Before recovering {edit.folder.name}", before, conflicts)
            tell(f"What you had in {self.names(conflicts)} is saved. {saved.advice}")
        self.write(Write(now, {path: file for path, (file, _) in merged.items()}))
        return list(conflicts)

    def repair(self) -> None:
        """Undo a write whose process was killed."""
        if self._record.exists():
            with signals.deferred(), suppress(_Busy), self._lock():
                pass

    @contextmanager
    def _lock(self) -> Iterator[None]:
        self._record.parent.mkdir(exist_ok=True)
        with self._record.with_suffix(".lock").open("a") as lock:
            if not try_lock(lock.fileno(), fcntl.LOCK_EX):
                raise _Busy("Another autoimprove is writing in this checkout.", "Wait for it, or stop it.")
            self._undo()
            yield

    def _carry_out(self, write: Write, *, lend: bool) -> None:
        after = {path: file for path, file in write.after.items() if file != write.before[path]}
        self.refuse_occupied(raw_files.occupants(self._root, after))
        try:
            record = self._save(write, after)
            self._replace(write.before, after, record, keep_folders=False)
            if write.entries and not lend:
                user_index.update(self.repo, write.entries)
            if write.head and write.head != record.old_head:
                Path(record.copies, _ONLY_HEAD_LEFT).touch()
                self._move_head(record.old_head, write.head)
        except (OSError, GitError) as error:
            self._undo()
            said = error.message if isinstance(error, GitError) else str(error)
            raise NotReady(
                f"Your checkout could not be updated, so nothing was changed: {one_line(said, 400)}",
                "Remove the cause, then run the same command again.",
            ) from None
        except BaseException:
            self._undo()
            raise

    def _save(self, write: Write, after: Files) -> _Record:
        folders = {folder for path in after for folder in raw_files.folders_of(path)}
        copies = saved_edits.new_folder(self.repo)
        try:
            record = _Record(
                str(copies),
                sorted(after),
                {
                    each: (self._root / each).stat().st_mode
                    for each in folders
                    if (self._root / each).is_dir()
                },
                write.entries,
                user_index.read(self.repo, write.entries),
                Head(self.repo.head(), self.repo.current_branch()),
            )
            raw_files.create_all(copies / "before", {path: write.before[path] for path in after})
            raw_files.create_all(copies / "after", after)
            raw_files.create_all(copies / "staged", user_index.blobs(self.repo, record.staged))
            write_json(self._record, asdict(record))
        except BaseException:
            remove(copies)
            raise
        return record

    def _replace(self, before: Files, after: Files, record: _Record, *, keep_folders: bool) -> None:
        """Every file is written in full under another name before any is renamed into place."""
        drafts = self._drafts(record)
        try:
            for path, file in after.items():
                if file:
                    raw_files.create(drafts[path], file)
            # Deletions go first, since a file may take the place of a folder or the reverse.
            for path in sorted(after, key=lambda path: after[path] is not None):
                if raw_files.read(self._root, path) != before[path]:
                    raise NotReady(
                        f"{self.names([path])} changed just as it was to be written, and was left as it is.",
                        "Run the same command again.",
                    )
                checkout_extras.drop_bytecode(self._root / path)
                if after[path]:
                    self._make_room(path, record)
                    drafts[path].replace(self._root / path)
                else:
                    (self._root / path).unlink()
                    self._remove_empty_folders(path, record.folders if keep_folders else ())
        finally:
            for draft in drafts.values():
                _unlink(draft)

    def _drafts(self, record: _Record) -> dict[str, Path]:
        """Each lies as near its file as a folder is sure to be, so that the rename stays on one file system."""
        written = set(record.paths)

        def lasts(folder: str) -> bool:
            around = [folder, *raw_files.folders_of(folder)]
            real = (self._root / folder).resolve() == self._root.resolve() / folder
            return written.isdisjoint(around) and real and (self._root / folder).is_dir()

        return {
            path: self._root
            / next(filter(lasts, raw_files.folders_of(path)), "")
            / _draft_name(record, number)
            for number, path in enumerate(record.paths)
        }

    def _make_room(self, path: str, record: _Record) -> None:
        if (target := self._root / path).is_dir() and not target.is_symlink():
            for empty, _, _ in os.walk(target, topdown=False):
                os.rmdir(empty)
        for folder in reversed(raw_files.folders_of(path)):
            if not (self._root / folder).is_dir():
                (self._root / folder).mkdir()
                if mode := record.folders.get(folder):
                    (self._root / folder).chmod(stat.S_IMODE(mode))

    def _remove_empty_folders(self, path: str, keep: Collection[str]) -> None:
        with suppress(OSError):
            for folder in raw_files.folders_of(path):
                if folder in keep or self._root / folder == Path.cwd():
                    break
                with suppress(OSError):
                    (self._root / folder / "__pycache__").rmdir()
                (self._root / folder).rmdir()

    def _move_head(self, old: Head, head: Head) -> None:
        if head.branch == old.branch:
            self.repo("update-ref", "-m", "autoimprove", "HEAD", head.commit, old.commit)
        elif head.branch:
            self.repo("symbolic-ref", "-m", "autoimprove", "HEAD", f"refs/heads/{head.branch}")
        else:
            self.repo("update-ref", "--no-deref", "-m", "autoimprove", "HEAD", head.commit)

    def _undo(self) -> None:
        """Put back whatever still holds what we wrote. The user may have worked on for days since."""
        if not (record := _Record.read(self._record)):
            return
        repo, copies = self.repo, Path(record.copies)
        for number, path in enumerate(record.paths):
            for folder in ("", *raw_files.folders_of(path)):
                _unlink(self._root / folder / _draft_name(record, number))
        commit = repo.resolve("HEAD")
        head_moved = Head(commit or "", repo.current_branch()) != record.old_head
        if not copies.is_dir() or (head_moved and (copies / _ONLY_HEAD_LEFT).exists()):
            self._forget()
            return
        committed = self._committed_since(record, commit)
        before, after = (raw_files.read_all(copies / side, record.paths) for side in ("before", "after"))
        now = self.read(record.paths)
        back = {path: before[path] for path in now if now[path] == after[path] and path not in committed}
        while raw_files.occupants(self._root, back):
            back = {path: file for path, file in back.items() if not self._is_blocked(path, back)}
        try:
            self._replace(now, back, record, keep_folders=True)
            for path in record.paths:
                self._remove_empty_folders(path, record.folders)
            staged = user_index.read(repo, record.entries)
            ours = [
                path for path, entry in staged.items() if record.staged[path] != entry == record.entries[path]
            ]
            earlier = {path: record.staged[path] for path in ours if path not in committed}
            user_index.restore_blobs(repo, earlier, copies / "staged")
            user_index.update(repo, earlier)
        except (OSError, GitError) as error:
            raise NotReady(
                f"Your checkout could not be put back yet: {one_line(str(error), 400)}",
                f"Remove the cause, then run `autoimprove recover`. Your files are safe in {copies}/before.",
            ) from None
        left = {path: before[path] for path in now if path not in back and now[path] != before[path]}
        saved = SavedEdit.create(repo, "Your files before a candidate's", after, left) if left else None
        self._forget()
        if saved:
            raise NotReady(
                f"You changed or committed {self.names(left)} while a candidate's files were in your checkout.",
                "Your work is untouched, but may be mixed with the candidate's: look at `git diff` and `git log -p`. "
                f"Recovering what you had before takes the candidate's changes out. {saved.advice}",
            )

    def _is_blocked(self, path: str, files: Files) -> bool:
        leaving = {each: None for each, file in files.items() if not file}
        return bool(raw_files.occupants(self._root, {**leaving, path: files[path]}))

    def _committed_since(self, record: _Record, commit: str | None) -> set[str]:
        """The paths whose new version the user has made their own."""
        if commit in (None, record.old_head.commit):
            return set()
        held = self.repo.entries(commit or "")
        return {path for path, entry in record.entries.items() if held.get(path) == entry}

    def _forget(self) -> None:
        copies = read_json(self._record)["copies"]
        self._record.unlink()
        remove(Path(copies))


class _Busy(NotReady):
    """A live process holds the checkout."""


def _draft_name(record: _Record, number: int) -> str:
    return f".autoimprove-{Path(record.copies).name}-{number}"


def _unlink(path: Path) -> None:
    if os.path.lexists(path):
        path.unlink()


def restore(project: Project) -> None:
    """Put back the files that a killed process left in the user's checkout."""
    WorkingTree(project).repair()
    trees.release_held(project.repo)
