"""`autoimprove verify`."""

import sys

import click

from autoimprove.cli.options import dialog_options
from autoimprove.cli.reading import name_option, nearest_store
from autoimprove.engine.resuming import confirmed_spec
from autoimprove.engine.verify import verify, verify_without_a_run
from autoimprove.errors import EXIT_DID_NOT_HOLD
from autoimprove.journal.file import load_state
from autoimprove.journal.schema import GAIN
from autoimprove.system.project import Project
from autoimprove.ui.dialog import TerminalDialog
from autoimprove.ui.output import echo_json
from autoimprove.wizard.guide import make_guide


@click.command("verify")
@click.argument("ref", required=False)
@name_option
@dialog_options
def verify_command(ref: str | None, dialog: TerminalDialog, as_json: bool) -> None:
    """Run the tests, guards, score and holdout in a clean checkout of REF.

    REF is a commit or an experiment's id, and by default the run's best. It is compared with the run's first
    commit or, with no run, with where it left HEAD. Exit 4 means that the gain does not hold.
    """
    store = nearest_store()
    if (state := load_state(store)) and state.setup:
        project = Project.of(store)
        found = verify(
            project, confirmed_spec(project, state, dialog), state, ref or state.best_commit, dialog
        )
    else:
        found = verify_without_a_run(make_guide(dialog), ref or "HEAD")
    if as_json:
        gains = {"verified": GAIN.dump(found.verified), "holdout": found.holdout and GAIN.dump(found.holdout)}
        gains["objectives"] = {name: GAIN.dump(gain) for name, gain in found.objectives.items()}
        echo_json({"commit": found.commit, "base_commit": found.base_commit, "holds": found.holds, **gains})
    sys.exit(0 if found.holds else EXIT_DID_NOT_HOLD)
