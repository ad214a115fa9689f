"""`autoimprove loop --list`."""

from pathlib import Path
from typing import Any

import click

from autoimprove.cli.json_output import echo_json, wants_json
from autoimprove.errors import AutoimproveError
from autoimprove.extras.loops.adapting import Adapter
from autoimprove.extras.loops.catalog import list_loops, user_folder
from autoimprove.extras.loops.loop_file import load_definition
from autoimprove.spec.checkers import LOOPS_FOLDER
from autoimprove.text import one_line
from autoimprove.ui.output import echo


def print_list() -> None:
    rows = _rows()
    if wants_json():
        echo_json(rows)
        return
    width = max(len(row["name"]) for row in rows)
    for row in rows:
        facts = [f"on {row['on']}" if row["on"] else "", "" if row["source"] == "shipped" else row["source"]]
        tags = f" ({', '.join(filter(None, facts))})" if any(facts) else ""
        echo(
            f"{click.style(one_line(row['name']).ljust(width), bold=True)}  {one_line(row['goal'] or '')}{tags}"
        )
        detail = click.style(one_line(row["command"] or row["problem"]), dim=True)
        echo(f"{' ' * width}  {'$' if row['command'] else '!'} {detail}")
    echo(f"\nRun one with `autoimprove loop NAME`. Add your own in {LOOPS_FOLDER}/ or {user_folder()}/.")


def _rows() -> list[dict[str, Any]]:
    adapter, rows = Adapter(Path.cwd()), []
    for listed in list_loops(Path.cwd()):
        row: dict[str, Any] = {"name": listed.name, "source": listed.source, "path": str(listed.path)}
        row |= dict.fromkeys(
            ("goal", "command", "max_iterations", "max_cost_usd", "exit_when", "on", "problem")
        )
        try:
            loop = load_definition(listed.path)
            row |= {"goal": loop.goal, "max_iterations": loop.rounds, "max_cost_usd": loop.cost_usd}
            row |= {"exit_when": loop.exit_when, "on": loop.trigger}
            row["command"] = adapter.command(loop)
        except AutoimproveError as error:
            row["problem"] = error.message
        rows.append(row)
    return rows
