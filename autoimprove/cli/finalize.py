"""`autoimprove finalize`."""

from dataclasses import asdict

import click

from autoimprove.cli.json_output import echo_json
from autoimprove.cli.options import dialog_options
from autoimprove.cli.reading import name_option, require_run
from autoimprove.cli.run import wizard_of
from autoimprove.engine.housekeeping import recover
from autoimprove.engine.resuming import confirmed
from autoimprove.engine.starting import record
from autoimprove.engine.verify import verifier_for
from autoimprove.journal.state import RunState
from autoimprove.journal.verdict import Recheck
from autoimprove.merge.finalize import Improvement, describe, finalize
from autoimprove.merge.selection import require_holding
from autoimprove.merge.splitting import BestFailed
from autoimprove.text import one_line
from autoimprove.ui.dialog import TerminalDialog
from autoimprove.ui.output import echo
from autoimprove.ui.report.description import describe_branch
from autoimprove.ui.view import View


@click.command("finalize")
@click.option("--force", is_flag=True, help="Split a result that did not hold.")
@name_option
@dialog_options
def finalize_command(force: bool, dialog: TerminalDialog) -> None:
    """Make one branch for each independent improvement, each tested and measured alone.

    Every branch starts from the run's first commit. Changes that only work together stay together.
    """
    store, state = require_run()
    view = View.of(state)
    view.objective.require("finalize")
    warnings = require_holding(view.summary, state.kept[-1], force=force) if state.kept else []
    with store.lock():
        wizard = wizard_of(store, state, dialog)
        project, spec = wizard.project, confirmed(wizard, state)
        recover(project)
        verifier = verifier_for(project, spec, state, dialog)
        try:
            improvements = finalize(verifier, state, lambda text: echo(text, err=True))
        except BestFailed as failed:
            found = failed.measured
            record(project, state, Recheck(state.best_commit, "finalize", found.gain.note, fault=found.fault))
            raise
    descriptions = [describe_branch(store, view, each) if each.branch else None for each in improvements]
    echo("\n".join(_account(state, improvements)))
    if written := next(filter(None, descriptions), None):
        echo(f"Each has a pull request description in {written.parent}.")
    for warning in warnings:
        dialog.warn(warning)
    echo_json(
        {
            "base_commit": state.base_commit,
            "best_commit": state.best_commit,
            "holds": view.summary.holds,
            "improvements": [
                {**asdict(each), "description": path and str(path)}
                for each, path in zip(improvements, descriptions, strict=True)
            ],
        }
    )


def _account(state: RunState, improvements: list[Improvement]) -> list[str]:
    if not improvements:
        return ["Nothing was kept, so there is nothing to split."]
    lines = [""]
    for each in improvements:
        lines.append(click.style(each.branch or "No branch", bold=True))
        lines += [f"  #{member} {one_line(state.by_id[member].title)}" for member in each.experiments]
        result = f"  {'Droppable' if each.droppable else 'Alone'}: {describe(state, each)}"
        lines += [click.style(result, fg="yellow" if each.droppable else "green"), ""]
    lines.append(f"Each starts from {state.base_commit[:7]}, and together they reproduce the run's best.")
    if any(each.droppable for each in improvements):
        lines.append("Leaving out all that is droppable showed no loss.")
    return [*lines, "Take one with `git merge BRANCH`."]
