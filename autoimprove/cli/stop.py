"""`autoimprove stop`."""

import time
from pathlib import Path

import click

from autoimprove.cli.launch import closing_session
from autoimprove.cli.options import dialog_options
from autoimprove.cli.reading import require_run
from autoimprove.cli.run import conclude
from autoimprove.cli.wiring import reopen
from autoimprove.engine.finish import finish
from autoimprove.engine.ledger import Ledger
from autoimprove.onboarding.opening import recover
from autoimprove.system.store import Store
from autoimprove.ui.dialog import TerminalDialog
from autoimprove.ui.progress import run_progress


@click.command("stop")
@dialog_options
def stop_command(dialog: TerminalDialog, as_json: bool) -> None:
    """End the run, verify what it gained, and print the summary."""
    store = Store.nearest(Path.cwd())
    if store.is_locked():
        dialog.say("Stopping. The gain so far is verified first.")
        while store.is_locked():
            store.stop_request.touch()
            time.sleep(0.1)
    store, state = require_run()
    if not state.stop_reason and not state.self_reported:
        with store.lock(), run_progress(to_stderr=as_json) as progress:
            state = store.load() or state
            with progress.paused():
                guide, spec = reopen(dialog, store, state)
            recover(guide.project)
            ledger = Ledger(guide.project, state, progress)
            with closing_session(ledger):
                finish(ledger, spec, ledger.stop_reason() or "stopped")
        state.locked = False
    conclude(state, as_json=as_json)
