"""`autoimprove clean`."""

import click

from autoimprove.cli.json_output import echo_json, json_option
from autoimprove.cli.reading import name_option, nearest_store
from autoimprove.engine.housekeeping import recover
from autoimprove.system import layer_store
from autoimprove.system.files import remove
from autoimprove.system.project import Project
from autoimprove.text import count
from autoimprove.ui.output import echo


@click.command("clean")
@name_option
@json_option
def clean_command() -> None:
    """Remove this project's workspaces. The journal, the branches and every candidate stay."""
    project = Project.of(nearest_store())
    removed = 0
    if project.area.exists() or project.store.folder.exists():
        with project.store.lock():
            recover(project)
            removed = len(list(project.area.glob("*")))
            remove(project.area)
            layer_store.remove_ownerless()
    echo(f"Removed {count(removed, 'workspace')}. Results and branches are untouched.")
    echo_json({"removed": removed})
