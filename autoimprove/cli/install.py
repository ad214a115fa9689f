"""`autoimprove install`."""

import shutil
from pathlib import Path

import click

from autoimprove.cli.options import json_option
from autoimprove.clients.chat.install import HOSTS, install, uninstall
from autoimprove.ui.output import echo, echo_json


@click.command("install")
@click.argument("agent", type=click.Choice(list(HOSTS), case_sensitive=False))
@click.option("--user", is_flag=True, help="For all your projects, not only this folder.")
@click.option("--uninstall", "remove", is_flag=True, help="Take it out again.")
@json_option
def install_command(agent: str, user: bool, remove: bool, as_json: bool) -> None:
    """Add the /autoimprove command and its hooks to a coding agent. Your own settings stay."""
    project = None if user else Path.cwd()
    done = (uninstall if remove else install)(agent, project)
    for path, fate in done.items():
        why = " (it has edits that autoimprove did not make)" if fate == "left alone" else ""
        echo(f"{fate:<11}{path.relative_to(project) if project else path}{why}", err=as_json)
    if not done:
        echo(f"It was not installed {'for this user' if user else 'in this folder'}.", err=as_json)
    if not remove:
        echo(f"\n{HOSTS[agent].advice}", err=as_json)
        if not shutil.which("autoimprove"):
            echo("First put `autoimprove` on your PATH: the agent calls it by that name.", err=True)
    if as_json:
        echo_json({"agent": agent, "files": {str(path): fate for path, fate in done.items()}})
