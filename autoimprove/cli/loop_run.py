"""Running a named loop, once or on a schedule, and stopping it."""

import sys
import time
from pathlib import Path
from typing import NoReturn

from autoimprove.cli.json_output import echo_json
from autoimprove.clients.headless import Flags, exit_code
from autoimprove.dialog import Dialog
from autoimprove.errors import NotReady
from autoimprove.extras.loops import journals
from autoimprove.extras.loops.definition import Definition
from autoimprove.extras.loops.named import NamedLoop
from autoimprove.extras.loops.result import print_loop_result
from autoimprove.journal.file import load_state
from autoimprove.journal.state import RunState
from autoimprove.objectives.choose import summary_json
from autoimprove.system.store import Store
from autoimprove.text import count, some
from autoimprove.ui.output import echo
from autoimprove.ui.progress import run_progress


def run_loop(loop: Definition, flags: Flags, every_s: float | None, dialog: Dialog) -> NoReturn:
    named = NamedLoop(loop, Path.cwd(), dialog, run_progress)
    state = named.on_schedule(flags, every_s, echo) if every_s else named.once(flags)
    _conclude(state, named.ship.url if named.ship else None)


def stop_loops(stores: list[Store], dialog: Dialog) -> NoReturn:
    """End these running loops, and report on the first that got as far as a check."""
    dialog.say(f"Stopping {count(len(stores), 'loop')}: {some([each.folder.name for each in stores])}.")
    while running := list(filter(journals.is_running, stores)):
        for store in running:
            journals.ask_to_stop(store)
        time.sleep(0.1)
    if not (state := next(filter(None, map(load_state, stores)), None)):
        raise NotReady("It ended before its first check.", "Start it again with `autoimprove loop`.")
    _conclude(state, None)


def _conclude(state: RunState, url: str | None) -> NoReturn:
    state.locked = False
    print_loop_result(state, url)
    iterations = [each.to_json() for each in state.experiments]
    passed = state.stop_reason == "target"
    echo_json({**summary_json(state), "passed": passed, "pull_request": url, "iterations": iterations})
    sys.exit(exit_code(state))
