"""What the user's checkout was like when a step-mode run borrowed it, so that it can be given back."""

from dataclasses import dataclass, field
from pathlib import Path

from autoimprove.clients.step import marker
from autoimprove.journal.schema import dump, load
from autoimprove.system.files import read_json, remove, write_json
from autoimprove.system.git import Entry, Repository


@dataclass
class SavedCheckout:
    """Paths are relative to the repository's root."""

    # The project folder, and the root itself when it is `.`.
    prefix: str
    run_id: str
    branch: str
    # None on a detached HEAD.
    user_branch: str | None
    user_commit: str
    # improve.md as it was confirmed. Every `try` goes by this text, whatever the file says by then.
    spec_name: str
    spec_text: str
    # For the hooks, which have no time to parse it.
    longest_silence_s: float = 0.0
    holdout: list[str] = field(default_factory=list)
    # Never judged, written or deleted. A path that ends in a slash stands for the untracked files under it.
    alone: list[str] = field(default_factory=list)
    # Wholly untracked at the start, like an editor's state or a job's logs. New files there count only in scope.
    folders: list[str] = field(default_factory=list)
    # The files in scope to which the user had made edits, and whatever they had staged.
    shared: list[str] = field(default_factory=list)
    staged: dict[str, Entry | None] = field(default_factory=dict)
    # The folders that hold their raw files and their staged versions, if there were any to copy.
    copies: str = ""
    staged_copies: str = ""
    # Where the run is stored, if it is not its folder's first goal.
    inner: str = ""

    @classmethod
    def read(cls, folder: Path) -> "SavedCheckout | None":
        stored = read_json(folder / marker.SAVED_CHECKOUT)
        return load(stored, cls) if stored else None

    @classmethod
    def of(cls, repo: Repository) -> "SavedCheckout | None":
        return cls.read(marker_folder(repo))

    def write(self, repo: Repository) -> None:
        write_json(marker_folder(repo) / marker.SAVED_CHECKOUT, dump(self))


def marker_folder(repo: Repository) -> Path:
    return Path(marker.folder_in(str(repo.git_dir)))


def vacate(repo: Repository) -> None:
    for name in (marker.SAVED_CHECKOUT, marker.DRIVER, "index"):
        remove(marker_folder(repo) / name)
