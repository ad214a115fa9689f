"""`autoimprove install`."""

import os
import shutil
from pathlib import Path

import click

from autoimprove.cli.json_output import echo_json, json_option
from autoimprove.clients.chat.install import HOSTS, install, uninstall
from autoimprove.errors import UsageError
from autoimprove.text import printable
from autoimprove.ui.output import echo


@click.command("install")
@click.argument("agent", type=click.Choice([*HOSTS, "github"], case_sensitive=False))
@click.option("--user", is_flag=True, help="For all your projects, not only this folder.")
@click.option("--uninstall", "remove", is_flag=True, help="Take it out again.")
@click.option("--check", is_flag=True, help="For github: also measure people's own pull requests.")
@click.option(
    "--source",
    metavar="URL",
    help="For github: where the runner installs autoimprove from. [default: where this copy came from]",
)
@json_option
def install_command(agent: str, user: bool, remove: bool, check: bool, source: str | None) -> None:
    """Add the /autoimprove command and its hooks to a coding agent. Your own settings stay.

    With `github`, write a workflow that runs every night and leaves a pull request.
    """
    if agent == "github" and user:
        raise UsageError("A workflow belongs to one repository.", "Leave --user out.")
    if agent != "github" and (check or source):
        raise UsageError("--check and --source are for a workflow.", "Run `autoimprove install github`.")
    done, advice = _workflows(remove, check, source) if agent == "github" else _chat(agent, user, remove)
    for path, fate in done.items():
        why = " (it has edits that autoimprove did not make)" if fate == "left alone" else ""
        echo(printable(f"{fate:<11}{path if user else os.path.relpath(path)}{why}"))
    if not done:
        echo(f"It was not installed {'for this user' if user else 'in this folder'}.")
    if advice:
        echo(f"\n{advice}")
    echo_json({"agent": agent, "files": {str(path): fate for path, fate in done.items()}})


def _chat(agent: str, user: bool, remove: bool) -> tuple[dict[Path, str], str]:
    project = None if user else Path.cwd()
    if remove:
        return uninstall(agent, project), ""
    if not shutil.which("autoimprove"):
        echo("First put `autoimprove` on your PATH: the agent calls it by that name.", err=True)
    return install(agent, project), HOSTS[agent].advice


def _workflows(remove: bool, check: bool, source: str | None) -> tuple[dict[Path, str], str]:
    from autoimprove.extras.github import workflows
    from autoimprove.extras.github.source import checked_source, own_source
    from autoimprove.spec.parser import load_spec
    from autoimprove.system.project import Project

    project = Project(Path.cwd())
    if remove:
        return workflows.uninstall(project), ""
    spec = load_spec(Path("improve.md"))
    source = checked_source(source) if source else own_source()
    done = workflows.install(project, spec, source, check=check)
    steps = [f"  {place}. {step}" for place, step in enumerate(workflows.remaining_steps(spec, source), 1)]
    offer = [] if len(done) > 1 else ["To measure people's own pull requests too, add --check."]
    return done, "\n".join(["Before the first night:", *steps, *offer])
