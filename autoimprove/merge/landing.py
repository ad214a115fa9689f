"""Moving the user's branch, index and files forward together, or not at all."""

from autoimprove.errors import NotReady
from autoimprove.system import user_index
from autoimprove.system.conversion import Entries
from autoimprove.system.raw_files import Files
from autoimprove.system.saved_edits import SavedEdit
from autoimprove.system.working_tree import Head, Tell, WorkingTree, Write


def land(tree: WorkingTree, head: str, commit: str, tell: Tell) -> None:
    """Move HEAD from `head` to `commit`. Edits to other files, staged or not, stay as they are."""
    repo, conversion = tree.repo, tree.conversion
    # A signer may have waited long for its passphrase.
    if repo.head() != head:
        raise NotReady("Your branch moved meanwhile, so nothing was changed.", "Run the same command again.")
    changes = repo.changes(head, commit)
    old, new = {each.path: each.old for each in changes}, {each.path: each.new for each in changes}
    before = _unedited(tree, old)
    after = conversion.to_files({path: new[path] for path in before}, before)
    # A filter may hide part of a file from git, as nbstripout hides a notebook's outputs.
    converted = {
        path: entry
        for path, file in before.items()
        if file and (entry := old[path]) and not file.is_blob(entry)
    }
    known = conversion.to_files(converted, before)
    if hidden := {path: before[path] for path in known if before[path] != known[path]}:
        saved = SavedEdit.create(repo, "Parts that git's filters leave out", known, hidden)
        tell(f"Parts of {tree.names(hidden)} are not in git, since a filter leaves them out. {saved.advice}")
    tree.write(Write(before, after, new, Head(commit, repo.current_branch())))
    repo.attempt("update-ref", "ORIG_HEAD", head)


def require_room(tree: WorkingTree, head: str, commit: str) -> None:
    """Raise now what `land` would, for a caller that has slow work to do first."""
    _unedited(tree, {each.path: each.old for each in tree.repo.changes(head, commit)})


def _unedited(tree: WorkingTree, old: Entries) -> Files:
    """The files to be replaced, less those outside a sparse checkout. Raises if the user has work in one."""
    sparse = user_index.skipped(tree.repo)
    files = {path: file for path, file in tree.read(old).items() if file or path not in sparse}
    staged = [path for path, entry in user_index.read(tree.repo, old).items() if entry != old[path]]
    edited = sorted({*tree.conversion.edited(files, old), *staged})
    if tracked := [path for path in edited if old[path] or path in staged]:
        raise NotReady(
            f"Your uncommitted edits to {tree.names(tracked)} are in the way, so nothing was changed.",
            "Commit or stash them, then run this again.",
        )
    tree.refuse_occupied(edited)
    return files
