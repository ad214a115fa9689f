"""What is the user's own when a step-mode run takes their checkout, and the copies that are kept of it."""

import stat
from collections.abc import Callable
from pathlib import Path

from autoimprove.clients.step.run_files import save_staged, survey, uncopyable
from autoimprove.clients.step.saved_checkout import SavedCheckout
from autoimprove.system import user_index
from autoimprove.system.checkout_config import is_tool_cache
from autoimprove.system.raw_files import File
from autoimprove.system.saved_edits import SavedEdit
from autoimprove.system.working_tree import Tell, WorkingTree

_USUAL_MODES = (0o644, 0o664, 0o755, 0o775)


def note(tree: WorkingTree, original: SavedCheckout, in_scope: Callable[[str], bool], tell: Tell) -> None:
    """The agent edits the files directly, so now is the last chance to copy them."""
    repo, entries = tree.repo, tree.repo.entries(original.user_commit)
    changed, untracked = survey(repo, original.user_commit)
    # Ignored files too, or an edit to .gitignore would turn them into new files to be put away.
    rows = repo.fields("status", "--porcelain", "-z", "--no-renames", "--ignored=matching", "-uall")
    ignored = [row[3:] for row in rows if row.startswith("!!")]
    rows = repo.fields("status", "--porcelain", "-z", "--no-renames", "-unormal")
    original.folders = [row[3:] for row in rows if row.startswith("??") and row.endswith("/")]

    bulky = {path for path in changed if uncopyable(repo.work_tree, [path])}
    files = dict(tree.read(set(changed) - bulky))
    edited = tree.conversion.edited(files, entries)
    original.shared = list(filter(in_scope, edited))
    original.alone = sorted({*edited, *bulky, *untracked, *ignored} - set(original.shared))

    filters = tree.conversion.filters(entries)
    for path in entries.keys() - changed:
        # Git LFS gives back every byte, and its files are large.
        if (in_scope(path) or path in filters) and filters.get(path) != "lfs":
            file = None if uncopyable(repo.work_tree, [path]) else tree.read([path])[path]
            if file and not (file.is_blob(entries[path]) and _has_usual_mode(file)):
                files[path] = file
    if files:
        committed = tree.conversion.to_files({path: entries[path] for path in files}, files)
        copies = SavedEdit.create(repo, "Your files when the run began", committed, files)
        original.copies = str(copies.folder)
        if edited:
            tell(f"Your uncommitted edits are judged in no experiment. {copies.advice}")

    original.staged = user_index.staged(repo, original.user_commit)
    if any(original.staged.values()):
        original.staged_copies = str(save_staged(tree, original.staged, original.user_commit).folder)
    if unseen := [path for path in untracked if in_scope(path) and not is_tool_cache(path)]:
        tell(f"In scope but not committed, so edits to these are never judged: {tree.names(unseen)}.")


def release_copies(tree: WorkingTree, original: SavedCheckout, tell: Tell) -> None:
    """Delete each copy if the checkout holds all that it does."""
    if original.copies:
        copies = SavedEdit(Path(original.copies))
        if differing := copies.missing_from(tree.repo.work_tree):
            tell(f"Not as you had them when the run began: {tree.names(differing)}. {copies.advice}")
        else:
            copies.delete()
    if original.staged_copies:
        copies = SavedEdit(Path(original.staged_copies))
        if user_index.read(tree.repo, original.staged) == original.staged:
            copies.delete()
        else:
            tell(f"What you had staged when the run began is no longer staged. {copies.advice}")


def _has_usual_mode(file: File) -> bool:
    return file.is_link or stat.S_IMODE(file.mode) in _USUAL_MODES
