"""`autoimprove show`."""

import click

from autoimprove.cli.options import json_option
from autoimprove.cli.reading import require_experiment, require_run
from autoimprove.ui.details import print_experiment
from autoimprove.ui.diffs import read_diffs
from autoimprove.ui.output import echo_json

_DIFF_BYTES = 2**20


@click.command("show")
@click.argument("wanted", metavar="ID")
@json_option
def show_command(wanted: str, as_json: bool) -> None:
    """Print one experiment, kept or not, with its diff."""
    store, state = require_run()
    experiment = require_experiment(state, wanted)
    diff = read_diffs(store.project_folder, [experiment], {experiment.id: _DIFF_BYTES}).get(experiment.id)
    if as_json:
        patch = {"diff": diff.text if diff else None, "diff_truncated": bool(diff and diff.truncated)}
        echo_json(experiment.to_json() | patch)
    else:
        print_experiment(state, experiment, diff)
