"""`autoimprove show`."""

from dataclasses import asdict

import click

from autoimprove.cli.json_output import echo_json, json_option, wants_json
from autoimprove.cli.reading import name_option, require_experiment, require_run
from autoimprove.objectives.case_history import case_rows
from autoimprove.ui.details import print_experiment
from autoimprove.ui.diffs import read_diffs
from autoimprove.ui.review import change_as_json, print_change
from autoimprove.ui.view import View
from autoimprove.ui.whole_change import read_change

_DIFF_BYTES = 2**20
_WHOLE_DIFF_BYTES = 16 * 2**20


@click.command("show")
@click.argument("wanted", metavar="[ID]", required=False)
@name_option
@json_option
def show_command(wanted: str | None) -> None:
    """Print the whole change, from the baseline to the best. With ID, one experiment, kept or not."""
    store, state = require_run()
    if wanted is None:
        whole = read_change(store.project_folder, state, diff_bytes=_WHOLE_DIFF_BYTES)
        view = View.of(state, store.project_folder)
        if wants_json():
            echo_json(change_as_json(view, whole))
        else:
            print_change(view, whole)
        return
    experiment = require_experiment(state, wanted)
    diff = read_diffs(store.project_folder, [experiment], {experiment.id: _DIFF_BYTES}).get(experiment.id)
    if wants_json():
        patch = {"diff": diff.text if diff else None, "diff_truncated": bool(diff and diff.truncated)}
        cases = [asdict(each) for each in case_rows(state, experiment)]
        echo_json({**experiment.to_json(), **patch, "case_rows": cases})
    else:
        print_experiment(state, experiment, diff)
