"""`autoimprove status`. Hooks and prompts call it often, so it imports little."""

import time

import click

from autoimprove.cli.options import json_option
from autoimprove.cli.reading import require_run
from autoimprove.ui.lines import activity_line
from autoimprove.ui.output import echo, echo_json
from autoimprove.ui.summary import print_summary


@click.command("status")
@json_option
def status_command(as_json: bool) -> None:
    """Say where the run stands, and what to do next."""
    store, state = require_run()
    if pulse := store.pulse():
        state.duration_s = max(state.duration_s, pulse.elapsed_s)
    if as_json:
        echo_json(state.summary())
        return
    print_summary(state)
    if pulse and pulse.workers:
        echo("\nNow:")
        for worker in pulse.workers:
            echo(f"  {activity_line(worker, time.time())}")
