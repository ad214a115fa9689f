"""`autoimprove fleet`."""

import sys
from contextlib import suppress
from pathlib import Path

import click

from autoimprove.cli.json_output import echo_json, json_option, wants_json
from autoimprove.cli.options import dialog_options
from autoimprove.errors import AutoimproveError, NotReady, UsageError
from autoimprove.extras.fleet import admission, processes, tmux
from autoimprove.extras.fleet import view as views
from autoimprove.extras.fleet.base import Base
from autoimprove.extras.fleet.config import Entry, Fleet, default_file, load_fleet
from autoimprove.extras.fleet.spending import DailyBudget
from autoimprove.extras.fleet.status import overview
from autoimprove.text import count, dollars
from autoimprove.ui.dialog import TerminalDialog
from autoimprove.ui.output import echo

config_option = click.option(
    "--config",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="The fleet's YAML file, in place of fleet.yaml in your config folder.",
)


@click.group("fleet")
def fleet_command() -> None:
    """Run several projects overnight, from one YAML file and under one daily cap."""


@fleet_command.command()
@config_option
@click.option("--allow-dirty", is_flag=True, help="Start new runs from HEAD, and leave local edits alone.")
@dialog_options
def start(*, config: Path | None, allow_dirty: bool, dialog: TerminalDialog) -> None:
    """Confirm each project, then run them all in the background."""
    if admission.launched_by_autoimprove():
        raise NotReady(
            "A process that autoimprove launched may not start the fleet.", "Use your own terminal."
        )
    fleet, base = load_fleet(config), Base()
    with base.starting():
        _refuse_other_fleet(base, fleet.file)
        base.set_autostart(fleet)
        _explain(fleet, dialog)
        ready, failures = _make_ready(base, fleet, dialog, allow_dirty=allow_dirty)
        base.save_roster(fleet)
        started = [entry for entry in ready if processes.spawn(base, entry)]
        if going := bool(started) or base.running:
            try:
                tmux.open_session(fleet)
            except AutoimproveError as error:
                dialog.warn(f"The fleet runs without windows, since {error.message}")
    dialog.say(f"\nStarted {len(started)} of {count(len(fleet.projects), 'project')}.\n")
    _report(base, fleet)
    sys.exit(failures[0].exit_code if failures and not going else 0)


@fleet_command.command()
@config_option
@json_option
def status(config: Path | None) -> None:
    """Where each project stands, and what was spent today."""
    base = Base()
    _report(base, load_fleet(config) if config else base.roster() or load_fleet(None))


@fleet_command.command()
@config_option
@json_option
def stop(config: Path | None) -> None:
    """End every project's run, and verify what it gained."""
    base = Base()
    if config:
        _refuse_other_fleet(base, config.expanduser())
    if base.autostart.exists():
        base.rest_autostart()
    if not base.running:
        echo("The fleet is not running.\n")
    processes.stop_all(
        base, lambda n: echo(f"Stopping {count(n, 'project')}. Their gains are verified first.\n")
    )
    with suppress(AutoimproveError):
        tmux.close_session()
    if fleet := base.roster() or (load_fleet(config) if config else None):
        _report(base, fleet)
    elif wants_json():
        _report(base, Fleet(default_file(), ()))


@fleet_command.command(hidden=True)
@click.argument("name")
def work(name: str) -> None:
    """A project's background process."""
    from autoimprove.cli import fleet_project

    base = Base()
    fleet = base.roster()
    if not fleet or not (entry := next((each for each in fleet.projects if each.name == name), None)):
        raise UsageError(f"The fleet has no project named {name}.", "Use `autoimprove fleet start`.")
    fleet_project.work(base, fleet, entry)


@fleet_command.command(hidden=True)
@click.argument("name", required=False)
def view(name: str | None) -> None:
    """What a tmux window shows."""
    if name:
        views.show_project(Base(), name)
    else:
        views.show_overview(Base())


def autostart() -> str | None:
    """For an agent's start hook, which must not fail. Returns a note for the chat, if there is any news."""
    try:
        return admission.autostart(Base())
    except (AutoimproveError, OSError) as error:
        return f"The autoimprove fleet did not start: {error}"


def _refuse_other_fleet(base: Base, file: Path) -> None:
    if base.running and (current := base.roster()) and current.file.resolve() != file.resolve():
        raise NotReady(f"The fleet of {current.file} is running.", "End it with `autoimprove fleet stop`.")


def _explain(fleet: Fleet, dialog: TerminalDialog) -> None:
    if fleet.sets_context_threshold:
        dialog.say("`context_remaining_pct` is not needed: every experiment starts with a fresh context.")
    if fleet.daily_cap_usd is None:
        dialog.warn("There is no daily cap. Set `api_budget_usd` under `token_threshold` to have one.")
    if fleet.autostart:
        dialog.say("Autostart is on: an agent that has /autoimprove installed starts the fleet, once a day.")


def _make_ready(
    base: Base, fleet: Fleet, dialog: TerminalDialog, *, allow_dirty: bool
) -> tuple[list[Entry], list[AutoimproveError]]:
    """Every question comes before any start, so that Ctrl-C at one of them leaves nothing running."""
    from autoimprove.extras.fleet.worker import make_ready

    ready: list[Entry] = []
    failures: list[AutoimproveError] = []
    if not DailyBudget(base, fleet).left():
        dialog.warn(
            f"Today's {dollars(fleet.daily_cap_usd)} is spent. Start tomorrow, or raise `api_budget_usd`."
        )
        return ready, failures
    for entry in fleet.projects:
        dialog.say(f"\n== {entry.name} ({entry.folder})")
        if base.project_state(entry).running:
            dialog.say("Already running, under the limits that it was started with.")
            continue
        try:
            if make_ready(base, fleet, entry, dialog, allow_dirty=allow_dirty):
                ready.append(entry)
            else:
                dialog.say("Its run is over. Raise the stop rules in its improve.md to go on.")
        except AutoimproveError as error:
            failures.append(error)
            dialog.step("Left out", False, str(error))
    return ready, failures


def _report(base: Base, fleet: Fleet) -> None:
    project_status, session, running = overview(base, fleet), tmux.session_name(), base.running
    if wants_json():
        echo_json(
            {
                "config": str(fleet.file),
                "running": running,
                "autostart": base.autostart.exists(),
                "daily_cap_usd": fleet.daily_cap_usd,
                "spent_today_usd": project_status.spent_today_usd,
                "unpriced_today": project_status.unpriced_today,
                "tmux_session": session,
                "log": str(base.log),
                "projects": [each.to_json() for each in project_status.projects],
            }
        )
        return
    echo("\n".join(views.table(project_status)))
    if running:
        echo(f"Follow it with `{tmux.attach_command(session)}`." if session else f"Follow it in {base.log}.")
        echo("End it with `autoimprove fleet stop`.")
    elif any(each.run and each.run.kept for each in project_status.projects):
        echo(
            "In a project's folder, `autoimprove report` shows its gains and `autoimprove apply` takes them."
        )
