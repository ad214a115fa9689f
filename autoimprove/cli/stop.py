"""`autoimprove stop`."""

import time
from contextlib import closing

import click

from autoimprove.cli.json_output import echo_json
from autoimprove.cli.options import dialog_options
from autoimprove.cli.reading import name_option, nearest_store, require_run
from autoimprove.cli.run import conclude, wizard_of
from autoimprove.clients.step import marker
from autoimprove.clients.step.lifecycle import end_step_mode
from autoimprove.engine import user_hooks
from autoimprove.engine.finishing import finish
from autoimprove.engine.housekeeping import recover
from autoimprove.engine.resuming import confirmed
from autoimprove.engine.run import Parts, Run
from autoimprove.extras.loops.journals import running_loops
from autoimprove.journal.file import load_state
from autoimprove.journal.state import RunState
from autoimprove.measure.job import Context
from autoimprove.system.project import Project
from autoimprove.ui.dialog import TerminalDialog
from autoimprove.ui.progress import run_progress
from autoimprove.wizard.ready import Wizard


@click.command("stop")
@name_option
@dialog_options
def stop_command(dialog: TerminalDialog) -> None:
    """End the run, verify what it gained, and print the summary."""
    store = nearest_store()
    busy = store.is_locked() or marker.find(str(store.project_folder))
    if not busy and (loops := running_loops(store.project_folder)):
        from autoimprove.cli.loop_run import stop_loops

        stop_loops(loops, dialog)
    if store.is_locked():
        dialog.say("Stopping. The gain so far is verified first.")
        while store.is_locked():
            store.stop_request.touch()
            time.sleep(0.1)
        if not load_state(store):
            dialog.say("Stopped during set-up, before any experiment.")
            echo_json({"state": "interrupted", "stop_reason": "stopped"})
            return
    if marker.find(str(store.project_folder)):
        with store.lock():
            end_step_mode(Project.of(store), dialog.say)
    if (state := load_state(store)) and not state.stop_reason:
        _finish_interrupted(wizard_of(store, state, dialog), state)
    conclude(load_state(store) or require_run()[1], store.project_folder)


def _finish_interrupted(wizard: Wizard, state: RunState) -> None:
    project = wizard.project
    with project.store.lock():
        state = load_state(project.store) or state
        spec = confirmed(wizard, state)
        recover(project)
        with run_progress() as progress, closing(Run(project, spec, state, Parts(observer=progress))) as run:
            finish(run)
    user_hooks.notify(project, spec, state, Context(notice=wizard.dialog.say))
