"""`autoimprove stop`."""

import click

from autoimprove.cli.json_output import echo_json
from autoimprove.cli.options import dialog_options, wizard_of
from autoimprove.cli.reading import name_option, nearest_store, require_run
from autoimprove.cli.run import conclude
from autoimprove.clients.step import marker
from autoimprove.clients.stopping import finish_abandoned, stop_engine
from autoimprove.extras.loops.journals import running_loops
from autoimprove.journal.file import load_state
from autoimprove.ui.dialog import TerminalDialog
from autoimprove.ui.progress import run_progress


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
        stop_engine(store)
        if not load_state(store):
            dialog.say("Stopped during set-up, before any experiment.")
            echo_json({"state": "interrupted", "stop_reason": "stopped"})
            return
    finish_abandoned(store, dialog.say, lambda state: wizard_of(store, state, dialog), run_progress)
    conclude(load_state(store) or require_run()[1], store.project_folder)
