"""The fleet as a table, and the windows of its tmux session."""

import os
import time
from pathlib import Path
from typing import NoReturn

import click

from autoimprove.extras.fleet.base import Base
from autoimprove.extras.fleet.status import Overview, ProjectStatus, overview
from autoimprove.objectives.choose import summary_of
from autoimprove.text import count, dollars, one_line, printable
from autoimprove.ui import outcome
from autoimprove.ui.output import echo
from autoimprove.ui.summary import TONE_COLOURS

# Slow, because whatever runs beside a benchmark adds to its noise.
_REDRAW_S = 1.0
_TAIL_BYTES = 64_000
_MOST_ERROR_LINES = 6
_STATE_COLOURS = {"running": "cyan", "failed": "red", "interrupted": "yellow"}


def table(view: Overview, *, brief: bool = False) -> list[str]:
    """Styled lines. Unless `brief`, each project is followed by why it ended."""
    width = max(len("Project"), *(len(each.entry.name) for each in view.projects))
    head = f"{'Project':<{width}}  {'State':<11}  {'Kept':>7}  {'Today':>7}  Result"
    lines = [click.style(head, bold=True)]
    for each in view.projects:
        state = click.style(f"{each.state.replace('_', ' '):<11}", fg=_STATE_COLOURS.get(each.state))
        kept = f"{len(each.run.kept)}/{len(each.run.experiments)}" if each.run else "-"
        lines.append(
            f"{each.entry.name:<{width}}  {state}  {kept:>7}  {_spent(each):>7}  {_result(each)}".rstrip()
        )
        if not brief:
            lines += [" " * (width + 2) + click.style(line, dim=True) for line in _why(each)]
    return [*lines, "", money(view)]


def money(view: Overview) -> str:
    cap = view.fleet.daily_cap_usd
    limit = ", with no daily cap" if cap is None else f" of {dollars(cap)}"
    unknown = (
        f", plus {count(view.unpriced_today, 'experiment')} of unknown cost" if view.unpriced_today else ""
    )
    return f"Spent today: {dollars(view.spent_today_usd)}{limit}{unknown}."


def _spent(project: ProjectStatus) -> str:
    if project.unpriced_today:
        return f"{dollars(project.spent_today_usd)}+" if project.spent_today_usd else "unknown"
    return dollars(project.spent_today_usd)


def _result(project: ProjectStatus) -> str:
    if not project.run:
        return ""
    summary = summary_of(project.run)
    finding = summary.lead
    label = "" if finding.label == "Result" else f" ({finding.label.lower()})"
    if summary.alarm:
        return click.style("Did not hold", fg="red", bold=True)
    if kinds := [each.kind.replace("_", " ") for each in summary.caveats]:
        label += f" (caveats: {', '.join(kinds)})"
    return click.style(finding.figure, fg=TONE_COLOURS[finding.tone]) + label


def _why(project: ProjectStatus) -> list[str]:
    if project.error:
        lines = f"{project.error}\n{project.remedy}".strip().splitlines()
        if len(lines) > _MOST_ERROR_LINES:
            lines = [lines[0], "The rest is in `autoimprove fleet status --json`."]
        return [one_line(line, 300) for line in lines]
    if project.state == "interrupted":
        return ["`autoimprove fleet start` goes on where it left off."]
    if project.state == "finished" and project.run:
        return [f"Stopped: {outcome.why_stopped(project.run)}"]
    return []


def show_overview(base: Base) -> NoReturn:
    """The table above the end of the combined log, until the window is closed."""
    from rich.console import Group
    from rich.live import Live
    from rich.rule import Rule
    from rich.text import Text

    from autoimprove.ui.live import row, terminal

    console, drawn_for, top = terminal(), None, []
    with Live(console=console, screen=True, auto_refresh=False) as live:
        while True:
            log, fleet = _tail(base.log), base.roster()
            # Reading every journal is the costly part, and whatever changes the table shows in these.
            now = (log[-1:], fleet, [each.running for each in base.project_states()], time.time() // 30)
            if fleet and now != drawn_for:
                drawn_for, top = now, table(overview(base, fleet), brief=True)
            heading = Rule("Log (closing this stops nothing)", align="left", style="bright_black")
            shown = log[-max(1, console.height - len(top) - 1) :]
            lines = [row((line[11:20], "dim"), line[20:]) for line in shown]  # Less the date.
            live.update(Group(*(row(Text.from_ansi(line)) for line in top), heading, *lines), refresh=True)
            time.sleep(_REDRAW_S)


def show_project(base: Base, name: str) -> None:
    """The run's dashboard while it goes, and its last output otherwise."""
    from autoimprove.ui.dashboard import watch
    from autoimprove.ui.follow import Follower

    shown = None
    while (fleet := base.roster()) and (entry := next((e for e in fleet.projects if e.name == name), None)):
        project_state, store = base.project_state(entry), entry.store
        if project_state.running and store.is_locked():
            watch(Follower(store))
            if store.is_locked():
                return  # The user pressed q.
            shown = None
        noted = project_state.noted()
        lines = [noted["error"], noted["remedy"]] if "error" in noted else _tail(project_state.output)
        if lines != shown:
            click.clear()
            echo(printable("\n".join(lines)) or "The fleet has not run this project.")
            shown = lines
        time.sleep(_REDRAW_S)


def _tail(path: Path) -> list[str]:
    try:
        with path.open("rb") as file:
            start = file.seek(max(0, os.fstat(file.fileno()).st_size - _TAIL_BYTES))
            return printable(file.read().decode(errors="replace")).splitlines()[1 if start else 0 :]
    except OSError:
        return []
