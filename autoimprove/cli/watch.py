"""`autoimprove watch`."""

import click

from autoimprove.cli.json_output import echo_json, json_option, wants_json
from autoimprove.cli.reading import name_option, nearest_store, require_run
from autoimprove.errors import EXIT_INTERRUPTED
from autoimprove.objectives.choose import summary_json
from autoimprove.ui.follow import Follower, follow_in_lines
from autoimprove.ui.progress import can_redraw
from autoimprove.ui.summary import print_summary


@click.command("watch")
@name_option
@json_option
def watch_command() -> None:
    """Follow a run until it ends. Leaving, with q or Ctrl-C, does not stop it."""
    store = nearest_store()
    # A run that is still being set up has a lock but no journal.
    follower = Follower(store) if store.is_locked() else Follower(*require_run())
    interrupted = False
    try:
        if can_redraw() and not wants_json():
            from autoimprove.ui.dashboard import watch

            watch(follower)
        else:
            follow_in_lines(follower)
    except KeyboardInterrupt:
        interrupted = True
    store, state = require_run()
    if wants_json():
        echo_json(summary_json(state))
    else:
        print_summary(state, store.project_folder)
    if interrupted:
        raise SystemExit(EXIT_INTERRUPTED)
