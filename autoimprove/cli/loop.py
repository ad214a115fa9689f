"""`autoimprove loop`. Each of its modes is imported when chosen, so that a commit's guard starts quickly."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from autoimprove.cli.options import allow_dirty_option, dialog_options, read_with
from autoimprove.errors import UsageError
from autoimprove.extras.loops.catalog import find_loop
from autoimprove.extras.loops.definition import TRIGGERS, Trigger
from autoimprove.spec.units import parse_cost, parse_duration
from autoimprove.ui.dialog import TerminalDialog

_GUARDS = {"pre-commit": "pre-commit-guard", "post-edit": "post-edit-test-guard"}


@click.command("loop")
@click.argument("wanted", metavar="[NAME_OR_FILE]", required=False)
@click.option("--list", "listing", is_flag=True, help="List the loops, with their commands for this project.")
@click.option("--on", "trigger", type=click.Choice(TRIGGERS), help="Install it as a guard.")
@click.option("--uninstall", is_flag=True, help="Remove the guard.")
@click.option("--staged", is_flag=True, help="Check what is staged, as the pre-commit guard does.")
@click.option(
    "--every", metavar="TIME", callback=read_with(parse_duration), help="Start it again this often."
)
@click.option("--rounds", type=click.IntRange(min=1), metavar="N", help="Most iterations.")
@click.option("--cost", metavar="DOLLARS", callback=read_with(parse_cost), help="Most money.")
@click.option("--provider", metavar="NAME", help="The agent.")
@click.option("--model", metavar="NAME", help="The model.")
@click.option("--fresh", is_flag=True, help="Archive this loop's earlier edits and start from HEAD.")
@allow_dirty_option
@dialog_options
def loop_command(
    *,
    wanted: str | None,
    listing: bool,
    trigger: Trigger | None,
    uninstall: bool,
    staged: bool,
    every: float | None,
    rounds: int | None,
    cost: float | None,
    dialog: TerminalDialog,
    **options: Any,
) -> None:
    """Have an agent edit until a command passes. The edits go to a branch, and your checkout stays as it is.

    Exit 4 means that the command never passed.
    """
    modes = {"--list": listing, "--on": trigger and not uninstall, "--uninstall": uninstall}
    chosen = [flag for flag, given in {**modes, "--staged": staged, "--every": every}.items() if given]
    if len(chosen) > 1:
        raise UsageError(f"{chosen[0]} and {chosen[1]} cannot be used together.", "Choose one.")
    wanted = wanted or _GUARDS.get(trigger or "")
    if chosen and not listing and not wanted:
        raise UsageError(f"{chosen[0]} needs the name of a loop.", "See `autoimprove loop --list`.")
    if listing or not wanted:
        from autoimprove.cli.loop_list import print_list

        print_list()
        return
    from autoimprove.cli import loop_guards

    if uninstall:
        loop_guards.uninstall(wanted, trigger)
        return
    if staged:
        loop_guards.check_staged(wanted)
    loop = find_loop(Path.cwd(), wanted)
    loop = replace(loop, rounds=rounds or loop.rounds, cost_usd=cost or loop.cost_usd)
    if not every and (trigger := trigger or loop.trigger):
        loop_guards.install(loop, wanted, trigger, dialog)
    else:
        from autoimprove.cli.loop_run import run_loop
        from autoimprove.clients.headless import Flags

        run_loop(loop, Flags(**options), every, dialog)
