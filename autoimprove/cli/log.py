"""`autoimprove log`."""

import click

from autoimprove.cli.json_output import echo_json, json_option, wants_json
from autoimprove.cli.reading import name_option, require_run
from autoimprove.errors import UsageError
from autoimprove.ui.lines import experiment_line
from autoimprove.ui.output import echo
from autoimprove.ui.spreadsheet import as_csv


@click.command("log")
@click.option("--csv", "spreadsheet", is_flag=True, help="Print a spreadsheet.")
@name_option
@json_option
def log_command(spreadsheet: bool) -> None:
    """List every experiment, oldest first."""
    if spreadsheet and wants_json():
        raise UsageError("--csv and --json are two different formats.", "Choose one of them.")
    _, state = require_run(or_loop=True)
    experiments = [each for _, each in sorted(state.by_id.items())]
    if wants_json():
        echo_json([each.to_json() for each in experiments])
    elif spreadsheet:
        echo(as_csv(state), newline=False)
    elif experiments:
        echo("\n".join(experiment_line(state, each) for each in experiments))
    else:
        echo("No experiment has been decided yet.", err=True)
