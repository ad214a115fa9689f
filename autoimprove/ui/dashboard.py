"""The full-screen view behind `watch`."""

import os
import select
import sys
import termios
import tty
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Group, RenderableType
from rich.live import Live
from rich.rule import Rule
from rich.text import Text

from autoimprove.journal.live import LiveStatus
from autoimprove.journal.state import RunState
from autoimprove.text import one_line
from autoimprove.ui.curve import curve
from autoimprove.ui.follow import Follower
from autoimprove.ui.limits import limits
from autoimprove.ui.lines import experiment_line
from autoimprove.ui.live import limit_rows, row, standing, terminal, worker_rows
from autoimprove.ui.plot import plot

# Slow, because whatever runs beside a benchmark adds to its noise.
_REDRAW_S = 0.5
_SHORTEST_PLOT = 4


def watch(follower: Follower) -> None:
    """Redraw until the run ends or the user presses q. An ended run leaves its last view on the screen."""
    console = terminal()
    follower.update()
    if follower.live:
        with _keyboard() as keyboard, Live(console=console, screen=True, auto_refresh=False) as live:
            while follower.live:
                live.update(dashboard(follower.state, follower.live_status(), *console.size), refresh=True)
                if _quit_pressed(keyboard, _REDRAW_S):
                    return
                follower.update()
    if follower.state.experiments:
        console.print(Group(*_history(follower.state, console.width, 14), Text()))


def dashboard(state: RunState, live_status: LiveStatus, width: int, height: int) -> RenderableType:
    title = row((one_line(state.name) or "autoimprove", "bold"), f"  {state.state}", ("  q to leave", "dim"))
    if not state.run_id:
        return Group(title, row("Setting up: checking the project and measuring the baseline."))
    idle = "Waiting for the agent's next `autoimprove try`." if state.stepping else "Between experiments."
    now = worker_rows(live_status.workers, max(2, height // 6)) or [row((idle, "dim"))]
    rules = limits(state, live_status.elapsed_s)
    top = [title, *standing(state, live_status.elapsed_s)]
    room = height - len(top) - 1 - len(now) - (len(rules) + 1 if rules else 0)
    bottom = [_heading("Stop rules"), limit_rows(rules, width)] if rules else []
    history = _history(state, width, room)
    # Padded, so that the rows below stay where they are as verdicts arrive.
    history += [Text()] * (room - len(history))
    return Group(*top, *history, _heading("Now"), *now, *bottom)


def _history(state: RunState, width: int, height: int) -> list[RenderableType]:
    """The curve and the latest verdicts, in `height` rows."""
    rows: list[RenderableType] = []
    plot_height = (height - 2) * 3 // 5
    if plot_height >= _SHORTEST_PLOT and (scores := curve(state)):
        rows += [_heading(f"Score, {scores.caption}"), *plot(scores, width, plot_height)]
    if (room := height - len(rows) - 1) > 0:
        verdicts = [row(Text.from_ansi(experiment_line(state, each))) for each in state.experiments[-room:]]
        rows += [_heading("Verdicts"), *verdicts]
    return rows


def _heading(title: str) -> Rule:
    return Rule(Text(title, style="bold"), align="left", style="bright_black")


@contextmanager
def _keyboard() -> Iterator[list[int]]:
    """Its descriptor, giving each key at once. Empty where there is none."""
    if not sys.stdin.isatty():
        yield []
        return
    settings = termios.tcgetattr(sys.stdin)
    tty.setcbreak(sys.stdin)
    try:
        yield [sys.stdin.fileno()]
    finally:
        termios.tcsetattr(sys.stdin, termios.TCSADRAIN, settings)


def _quit_pressed(keyboard: list[int], wait_s: float) -> bool:
    if not select.select(keyboard, [], [], wait_s)[0]:
        return False
    typed = os.read(keyboard[0], 64)
    return not typed or b"q" in typed.lower()
