"""`autoimprove status`. Hooks and prompts call it often, so it imports little."""

import click

from autoimprove.cli.json_output import echo_json, json_option, wants_json
from autoimprove.cli.reading import name_option, require_run
from autoimprove.extras.loops import journals
from autoimprove.journal.file import load_state
from autoimprove.journal.goals import goals_in
from autoimprove.journal.state import RunState
from autoimprove.objectives.choose import summary_json, summary_of
from autoimprove.system.store import Store
from autoimprove.text import one_line, some
from autoimprove.ui.output import echo
from autoimprove.ui.summary import print_summary


@click.command("status")
@name_option
@json_option
def status_command() -> None:
    """Say where the run stands, and what to do next."""
    store, state = require_run(or_loop=True)
    activities = _go_live(store, state) if state.locked else []
    stored = goals_in(store.project_folder)
    listed = [
        (each, state if each.store.folder == store.folder else load_state(each.store)) for each in stored
    ]
    if wants_json():
        rows = [
            {"name": each.name, "file": each.file, "state": run.state, "branch": run.branch}
            for each, run in listed
            if run
        ]
        echo_json(summary_json(state) | ({"goals": rows} if rows[1:] else {}))
        return
    if journals.is_loop(store):
        _print_loop(store, state)
    else:
        print_summary(state, store.project_folder)
    if listed[1:]:
        echo("\nGoals in this folder (choose one with --name):")
        for each, run in listed:
            found = f"{run.state}, {summary_of(run).lead.figure.lower()}" if run else "being set up"
            echo(f"  {one_line(each.name)} ({one_line(each.file)}): {found}")
    if others := [
        each for each in journals.running_loops(store.project_folder) if each.folder != store.folder
    ]:
        echo(f"\nLoops that are running too: {some([each.folder.name for each in others])}")
    if activities:
        echo("\n  ".join(["\nNow:", *activities]))


def _go_live(store: Store, state: RunState) -> list[str]:
    """Bring the state's clock up to date, and say what each worker is doing."""
    from autoimprove.journal.live import read_live_status
    from autoimprove.ui.lines import activity_line

    if not (live_status := read_live_status(store)):
        return []
    state.duration_s = max(state.duration_s, live_status.elapsed_s)
    return [activity_line(worker) for worker in live_status.workers]


def _print_loop(store: Store, state: RunState) -> None:
    from autoimprove.extras.loops.result import print_loop_result

    state.locked = journals.is_running(store)
    how = "running" if state.locked else "finished" if state.stop_reason else "interrupted"
    echo(f"Loop {one_line(state.name)}: {how}")
    print_loop_result(state)
