"""`autoimprove recover`."""

import sys
from pathlib import Path

import click

from autoimprove.cli.json_output import echo_json, json_option
from autoimprove.errors import UsageError
from autoimprove.journal import migrate
from autoimprove.system.project import Project
from autoimprove.system.saved_edits import SavedEdit
from autoimprove.system.secrets import redact, redact_within
from autoimprove.system.store import Store
from autoimprove.system.working_tree import WorkingTree, restore
from autoimprove.text import printable
from autoimprove.ui.output import echo


@click.command("recover")
@click.argument("name", required=False)
@json_option
def recover_command(name: str | None) -> None:
    """Merge a saved edit into your files. Without NAME, list the saved edits.

    Either way, it first puts back whatever a killed autoimprove left in the checkout.
    """

    def say(text: str) -> None:
        echo(printable(redact(text)))

    project = Project(Store.nearest(Path.cwd()).project_folder)
    restore(project)
    migrate.loan(project)
    tree = WorkingTree(project)
    edits = {edit.folder.name: edit for edit in SavedEdit.all_of(project.repo)}
    if name is None:
        for edit in edits.values():
            say(f"{edit.folder.name}  {edit.what}: {tree.names(edit.paths) if edit.paths else edit.folder}")
        if not edits:
            say("Nothing is saved for this checkout.")
        listed = [
            {"name": name, "what": edit.what, "files": edit.paths, "folder": str(edit.folder)}
            for name, edit in edits.items()
        ]
        echo_json(redact_within({"saved": listed}))
        return
    if name not in edits:
        raise UsageError(
            f"This checkout has no saved edit named {name}.", "`autoimprove recover` lists them."
        )
    if not edits[name].paths:
        raise UsageError(
            "These files were moved whole, and cannot be merged.", f"Move them back from {edits[name].folder}"
        )
    conflicts = tree.recover(edits[name], say)
    say(f"Recovered {tree.names(edits[name].paths)}.")
    if conflicts:
        say(f"It conflicts with later changes in {tree.names(conflicts)}. In text, git's markers show where.")
    echo_json(redact_within({"files": edits[name].paths, "conflicts": conflicts}))
    sys.exit(1 if conflicts else 0)
