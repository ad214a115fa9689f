"""`autoimprove apply`."""

import click

from autoimprove.cli.json_output import echo_json
from autoimprove.cli.options import dialog_options
from autoimprove.cli.reading import name_option, require_experiment, require_run
from autoimprove.dialog import Dialog
from autoimprove.errors import NotReady, SpecError, UsageError
from autoimprove.journal.experiment import numbered
from autoimprove.journal.state import RunState
from autoimprove.merge.apply import Applied, Delivery, missing_steps, require_own_checkout
from autoimprove.merge.landing import land, require_room
from autoimprove.merge.merged_check import check_merged, is_untested
from autoimprove.merge.selection import Selection, select_kept, select_one
from autoimprove.objectives.choose import summary_of
from autoimprove.spec.parser import load_spec
from autoimprove.system.project import Project
from autoimprove.system.working_tree import WorkingTree
from autoimprove.text import count, one_line, printable
from autoimprove.ui.dialog import TerminalDialog
from autoimprove.ui.output import echo


@click.command("apply")
@click.argument("wanted", metavar="[ID]", required=False)
@click.option(
    "--through", metavar="ID", help="Take the kept changes up to this one, or a member of the front."
)
@click.option("--squash", is_flag=True, help="Make one commit of them.")
@click.option("--force", is_flag=True, help="Take what did not hold, and do not check the merged result.")
@name_option
@dialog_options
def apply_command(
    wanted: str | None, through: str | None, squash: bool, force: bool, dialog: TerminalDialog
) -> None:
    """Bring the kept changes to the current branch, under your name. All of them arrive, or none.

    With ID, bring that one experiment's change, whether it was kept or not.
    If the branch has moved since the run, the merged result is built and tested first.
    """
    if wanted is not None and through is not None:
        raise UsageError(
            "ID and --through cannot be used together.", "ID is one change; --through is several."
        )
    store, state = require_run()
    project, summary = Project.of(store), summary_of(state)
    require_own_checkout(project, state)
    if wanted is not None:
        selection = select_one(project.repo, state, summary, require_experiment(state, wanted), force=force)
    else:
        last = None if through is None else require_experiment(state, through)
        selection = select_kept(project.repo, state, summary, last, force=force)
    saved: list[str] = []

    def tell(note: str) -> None:
        saved.append(note)
        echo(printable(note))

    steps, reverted = missing_steps(project, state, selection)
    applied = Delivery(project, state, summary).prepare(steps, squash=squash, picked=selection.picked)
    tested = True
    if applied.method:
        tree = WorkingTree(project)
        require_room(tree, applied.before, applied.after)
        tested = check_if_moved(project, state, dialog, applied.before, applied.after, force=force)
        land(tree, applied.before, applied.after, tell)
    branch = project.repo.current_branch()
    warnings = _warnings(selection, applied, branch, tested=tested)
    if reverted:
        warnings.append(
            f"You reverted {numbered(reverted)}, which stays out. To bring it back: autoimprove apply {reverted[0]}"
        )
    for line in _account(selection, applied, branch or "the detached HEAD"):
        echo(line)
    for warning in warnings:
        echo(click.style(printable(warning), fg="yellow"))
    echo_json(
        {
            "applied": [step.experiment.id for step in applied.steps],
            "method": applied.method,
            "branch": branch,
            "previous_commit": applied.before,
            "commit": applied.after,
            "warnings": [*warnings, *saved],
        }
    )


def check_if_moved(
    project: Project, state: RunState, dialog: Dialog, head: str, result: str, *, force: bool
) -> bool:
    """Whether `result` has been tested, by the run or now. Raises DidNotHold if it fails."""
    if not is_untested(project, state, head, result):
        return True
    if force:
        return False
    # Most merges measure nothing, and need not load that code.
    from autoimprove.cli.run import wizard_of
    from autoimprove.engine.verify import verifier_for
    from autoimprove.readiness import consent

    assert state.setup
    try:
        # Its commands may be newer than the run's.
        spec = load_spec((project.folder / state.setup.spec_path).resolve())
    except SpecError as error:
        message = f"Your branch has moved, and the merged result cannot be checked. {error.message}"
        raise NotReady(message, "Mend that file. To go on without the check, add --force.") from None
    wizard_of(project.store, state, dialog).confirm(spec)
    verifier = verifier_for(project, consent.granted(project, spec, state.setup), state, dialog)
    return check_merged(verifier, head, result, dialog.say)


def _account(selection: Selection, applied: Applied, place: str) -> list[str]:
    if not selection.steps:
        return ["Nothing was kept, so there is nothing to apply."]
    if not applied.method:
        what = "that change" if selection.picked else "all that there is to bring"
        return [f"Nothing to apply: {place} already has {what}."]
    moved = f"{applied.method}, {applied.before[:7]}..{applied.after[:7]}"
    return [
        f"Applied {count(len(applied.steps), 'change')} to {place} ({moved}):",
        *(f"  #{step.experiment.id} {one_line(step.experiment.title)}" for step in applied.steps),
    ]


def _warnings(selection: Selection, applied: Applied, branch: str | None, *, tested: bool) -> list[str]:
    if not applied.method:
        return []
    warnings = list(selection.warnings)
    warnings += [
        f"#{step.experiment.id} is flagged for review: {one_line('; '.join(step.experiment.flags), 300)}"
        for step in applied.steps
        if step.experiment.flags
    ]
    if not tested:
        warnings.append("Your branch differs from what the run tested, so run your tests on it.")
    if branch is None:
        warnings.append("You are on no branch. To keep this, run: git switch -c NAME")
    return warnings
