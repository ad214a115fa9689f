"""Reading what earlier releases stored. No other module knows the old forms.

The journal is never rewritten. A file about work in progress is brought up to date by whoever holds the project's lock.
"""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from autoimprove.errors import NotReady
from autoimprove.journal.experiment import Experiment
from autoimprove.journal.schema import Json, load
from autoimprove.system.files import read_json, write_json

# Every reader of the journal imports this module, and few of them need git.
if TYPE_CHECKING:
    from autoimprove.system.conversion import Entries
    from autoimprove.system.project import Project


def record(stored: Json) -> Json:
    """A journal record, in today's form. Only those that hold a set-up were ever different."""
    if stored["type"] == "calibrated" and "plan" in stored:
        # In format 1 the baseline's fields lay beside the set-up, which was called `plan`.
        stored = {**stored, "setup": _setup(stored["plan"]), "baseline": stored}
    if stored["type"] == "calibrated":
        return _with_workspace(stored)
    if stored["type"] == "night_started" and stored.get("rebased"):
        return {**stored, "rebased": _with_workspace(stored["rebased"])}
    return stored


def experiment(stored: Experiment, id_by_commit: Mapping[str | None, int]) -> Experiment:
    """The first release stored only the parent's commit."""
    if stored.parent_id is None:
        return replace(stored, parent_id=id_by_commit.get(stored.parent, 0))
    return stored


def saved_checkout(project: "Project", file: Path) -> None:
    """Step mode kept the user's edits as git's entries, under `edited`, and made no copy."""
    from autoimprove.system.git import Entry

    stored = read_json(file, {})
    if edited := load(stored.pop("edited", {}), dict[str, Entry | None]):
        committed = project.repo.entries(stored["user_commit"])
        before = {path: committed.get(path) for path in edited}
        copies = _copy(project, "Your files when the run began", before, edited)
        write_json(file, {**stored, "shared": list(edited), "copies": copies})


def background_job(project: "Project", file: Path, best: str, *, put_back: bool) -> None:
    """A `try` made no copy of its edits. It recorded them as a tree: in `taken`, or else in `known`.

    `put_back` says that the edits are taken out of the checkout while they are judged, so that they need one.
    """
    stored = read_json(file)
    if not stored or "taken" not in stored or stored.get("copy") is not None:
        return
    copy, edits = "", stored["taken"] or stored["known"]
    if put_back and edits and not stored["settled"]:
        changes = project.repo.changes(best, edits)
        before, after = {each.path: each.old for each in changes}, {each.path: each.new for each in changes}
        copy = _copy(project, "Edits that were never judged", before, after) if changes else ""
    write_json(file, {**stored, "copy": copy})


def loan(project: "Project") -> None:
    """A candidate that was lent to the user's checkout was recorded as two commits. Take it back."""
    from autoimprove.system.working_tree import WorkingTree, Write

    if not (stored := read_json(file := project.store.folder / "in-place.json")):
        return
    repo, tree = project.repo, WorkingTree(project)
    lent = {change.path: change.new for change in repo.changes(stored["head"], stored["commit"])}
    now, committed = tree.read(lent), repo.entries(repo.head())
    changed = tree.conversion.edited(now, lent)
    back = {path: committed.get(path) for path in lent if path not in changed}
    tree.write(Write(now, tree.conversion.to_files(back, now)))
    file.unlink()
    if edited := tree.conversion.edited(tree.read(changed), committed):
        raise NotReady(
            f"A crash left a candidate in your checkout, and you have since edited {tree.names(edited)}.",
            "Your edits are untouched, but may be mixed with the candidate's. "
            "Look at `git diff HEAD`, then run the same command again.",
        )


def _copy(project: "Project", what: str, before: "Entries", after: "Entries") -> str:
    from autoimprove.system.saved_edits import SavedEdit
    from autoimprove.system.working_tree import WorkingTree

    tree = WorkingTree(project)
    on_disk = tree.read(after)
    old, new = (tree.conversion.to_files(entries, on_disk) for entries in (before, after))
    return str(SavedEdit.create(project.repo, what, old, new).folder)


def _with_workspace(holder: Json) -> Json:
    """The kind of workspace was a flag, `in_place`."""
    setup = holder["setup"]
    if not setup["config"].get("in_place"):
        return holder
    return {**holder, "setup": {**setup, "config": {**setup["config"], "workspace": "in-place"}}}


def _setup(plan: Json) -> Json:
    config = {**plan["recipe"], "by_products": plan["recipe"].get("artifacts", ())}
    return {**plan, "config": config}
