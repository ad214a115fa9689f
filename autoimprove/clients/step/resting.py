"""What the checkout holds between experiments: a commit's files, with the user's own bytes laid over them."""

from collections.abc import Collection
from pathlib import Path

from autoimprove.clients.step.saved_checkout import SavedCheckout
from autoimprove.system import user_index
from autoimprove.system.conversion import Entries
from autoimprove.system.raw_files import File, Files
from autoimprove.system.saved_edits import SavedEdit
from autoimprove.system.working_tree import WorkingTree


class Resting:
    """The user's bytes come from copies, and never enter git."""

    def __init__(self, tree: WorkingTree, original: SavedCheckout) -> None:
        self._repo, self._conversion, self._original = tree.repo, tree.conversion, original
        self.copies = SavedEdit(Path(original.copies)).after() if original.copies else {}
        # The files in scope to which the user had made edits.
        self.edited = set(original.shared) & self.copies.keys()

    def committed(self, commit: str, on_disk: Files) -> dict[str, File | None]:
        """The commit's versions of these files, with the permissions and line ends that they had."""
        entries = self._repo.entries(commit) if on_disk else {}
        like = {path: self.copies.get(path) or file for path, file in on_disk.items()}
        return self._conversion.to_files({path: entries.get(path) for path in on_disk}, like)

    def files(self, commit: str, on_disk: Files) -> dict[str, File | None]:
        """The same, with the user's edits wherever they still fit."""
        files = self.committed(commit, on_disk)
        if users := {path: self.copies[path] for path in files if path in self.copies}:
            for path, base in self.committed(self._original.user_commit, users).items():
                if files[path] == base or path in self.edited:
                    merged, fits = self._conversion.merge(files[path], base, users[path])
                    files[path] = merged if fits else files[path]
        return files

    def index(self, commit: str, paths: Collection[str]) -> Entries:
        """The commit's entries at these paths, with what the user had staged."""
        entries = self._repo.entries(commit) if paths else {}
        if self._original.staged_copies:
            user_index.restore_blobs(self._repo, self._original.staged, Path(self._original.staged_copies))
        return {**{path: entries.get(path) for path in paths}, **self._original.staged}
