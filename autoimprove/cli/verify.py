"""`autoimprove verify`."""

import sys
from contextlib import redirect_stdout

import click

from autoimprove.cli.json_output import echo_json
from autoimprove.cli.options import dialog_options
from autoimprove.cli.reading import name_option, nearest_store
from autoimprove.cli.run import wizard_of
from autoimprove.engine.resuming import confirmed
from autoimprove.engine.verify import Verified, verify, verify_without_a_run
from autoimprove.errors import EXIT_DID_NOT_HOLD
from autoimprove.journal.file import load_state
from autoimprove.journal.schema import dump
from autoimprove.ui.dialog import TerminalDialog
from autoimprove.ui.output import echo
from autoimprove.ui.report.comparison import as_comment
from autoimprove.wizard.guide import make_guide
from autoimprove.wizard.ready import Wizard


@click.command("verify")
@click.argument("ref", required=False)
@click.option(
    "--format",
    "kind",
    type=click.Choice(["text", "md"]),
    default="text",
    help="md prints a table for a pull request comment.",
)
@click.option(
    "--max-loss",
    type=click.FloatRange(min=0),
    metavar="PERCENT",
    help="For your own branch, which need gain nothing: fail only if it is shown to be this much worse.",
)
@name_option
@dialog_options
def verify_command(ref: str | None, kind: str, max_loss: float | None, dialog: TerminalDialog) -> None:
    """Run the tests, guards, score and holdout in a clean checkout of REF.

    REF is a commit or an experiment's id, and by default the run's best. It is compared with the run's first
    commit or, with no run or with --max-loss, with where it left HEAD. Exit 4 means that the gain does not hold.
    """
    # Only the table goes to stdout, so that it can be piped into a comment.
    with redirect_stdout(sys.stderr if kind == "md" else sys.stdout):
        found = _verify(ref, dialog, any_change=max_loss is not None)
    holds = found.holds if max_loss is None else _is_within(found, max_loss)
    names = ("commit", "base_commit", "verified", "holdout", "objectives", "benchmarks")
    document = {name: dump(getattr(found, name)) for name in names}
    if kind == "md":
        document["text"] = as_comment(found)
        echo(document["text"], newline=False)
    echo_json({**document, "holds": holds})
    sys.exit(0 if holds else EXIT_DID_NOT_HOLD)


def _verify(ref: str | None, dialog: TerminalDialog, *, any_change: bool) -> Verified:
    store = nearest_store()
    if any_change or not (state := load_state(store)) or not state.setup:
        return verify_without_a_run(Wizard(make_guide(dialog)), ref or "HEAD", any_change=any_change)
    wizard = wizard_of(store, state, dialog)
    return verify(wizard.project, confirmed(wizard, state), state, ref or state.best_commit, dialog)


def _is_within(found: Verified, max_loss: float) -> bool:
    """A commit that edits the benchmark cannot be compared, and that is no fault of it."""
    gains = [gain for gain in (found.verified, found.holdout) if gain and found.comparable]
    return not any(gain.note or (gain.high_pct or 0.0) < -max_loss for gain in gains)
