"""`autoimprove retry`."""

import click

from autoimprove.cli.json_output import echo_json, wants_json
from autoimprove.cli.options import dialog_options
from autoimprove.cli.reading import name_option, require_experiment, require_run
from autoimprove.cli.run import wizard_of
from autoimprove.clients.retrying import retry
from autoimprove.journal.file import load_state
from autoimprove.objectives.choose import summary_json
from autoimprove.ui.dialog import TerminalDialog
from autoimprove.ui.lines import experiment_line
from autoimprove.ui.output import echo
from autoimprove.ui.summary import print_summary


@click.command("retry")
@click.argument("wanted", metavar="ID...", nargs=-1, required=True)
@click.option("--runs", type=click.IntRange(2, 10_000), metavar="N", help="The most runs of the candidate.")
@name_option
@dialog_options
def retry_command(wanted: tuple[str, ...], runs: int | None, dialog: TerminalDialog) -> None:
    """Judge dropped experiments again, on today's best. Several ids are one combined experiment.

    The run may be live or finished, and `rounds` does not hold it back.
    """
    store, state = require_run()
    ids = list(dict.fromkeys(require_experiment(state, each).id for each in wanted))
    decided = retry(wizard_of(store, state, dialog), state, ids, runs)
    state = load_state(store) or state
    experiment = state.by_id[decided]
    echo(experiment_line(state, experiment))
    if wants_json():
        echo_json({**experiment.to_json(), "run": summary_json(state)})
    elif experiment.kept and state.stop_reason:
        echo()
        print_summary(state, store.project_folder)
