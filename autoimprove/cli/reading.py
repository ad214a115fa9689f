"""Finding the run that a command is about."""

import shlex
from pathlib import Path

import click

from autoimprove.clients.step import marker
from autoimprove.errors import NotReady, UsageError
from autoimprove.extras.loops.journals import loop_stores
from autoimprove.journal import goals
from autoimprove.journal.experiment import Experiment
from autoimprove.journal.file import load_state
from autoimprove.journal.state import RunState
from autoimprove.system.store import Store
from autoimprove.ui.output import echo

_NAME = "autoimprove.name"

name_option = click.option(
    "--name",
    metavar="GOAL",
    expose_value=False,
    callback=lambda context, _, value: context.meta.update({_NAME: value}),
    help="Which run, if this folder has several. [default: the latest]",
)


def nearest_store(*, stepping: bool = False) -> Store:
    """The run that --name names, or the latest here or above. Failing that, the open step-mode run."""
    folder, context = Store.nearest(Path.cwd()).project_folder, click.get_current_context(silent=True)
    if name := context and context.meta.get(_NAME):
        return goals.named(folder, name)
    # A start that got no further than its questions leaves an empty store, which must not hide the open run.
    found = goals.goals_in(folder)
    if (
        (stepping or not found)
        and (borrower := marker.open_run(str(Path.cwd())))
        and Path(borrower[0]).is_dir()
    ):
        store = Store(Path(borrower[0]), borrower[1])
        if not found or store.project_folder.resolve() == folder.resolve():
            return store
    return found[0].store if found else Store(folder)


def require_run(*, or_loop: bool = False) -> tuple[Store, RunState]:
    """The run in this folder, or in the closest one above it. Under `or_loop`, a named loop will do."""
    store = nearest_store()
    if state := load_state(store):
        return store, state
    if store.is_locked():
        raise NotReady("The run is still being set up.", "Follow it with `autoimprove watch`.")
    from autoimprove.extras.export.self_reported import load_self_reported

    if state := load_self_reported(store, lambda text: echo(text, err=True)):
        return store, state
    for each in loop_stores(store.project_folder):
        if not (state := load_state(each)):
            continue
        if or_loop:
            return each, state
        taking = f", and `git merge {shlex.quote(state.branch)}` takes its edits" if state.kept else ""
        raise NotReady(
            f"There is no run in {store.project_folder}, only the loop {state.name}.",
            f"`autoimprove status` and `autoimprove log` show it{taking}.",
        )
    raise NotReady(
        f"There is no run in {store.project_folder}.",
        "Start one with `autoimprove`, or go to the folder where one was started.",
    )


def require_experiment(state: RunState, wanted: str) -> Experiment:
    """The experiment whose id was typed as `7`, `#7` or `007`."""
    digits = wanted.removeprefix("#")
    if digits.isdecimal() and len(digits) < 20 and int(digits) in state.by_id:
        return state.by_id[int(digits)]
    remedy = (
        f"The ids go up to {max(state.by_id)}; see `autoimprove log`."
        if state.by_id
        else "None is decided yet."
    )
    raise UsageError(f"There is no experiment {wanted}.", remedy)
