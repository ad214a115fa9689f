"""The parts of a run that are redrawn as it goes. Importing this loads rich."""

import sys
import time
from collections.abc import Sequence

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.table import Table
from rich.text import Text

from autoimprove.journal.live import Activity, LiveStatus
from autoimprove.journal.state import RunState
from autoimprove.objectives.choose import objective_of, summary_of
from autoimprove.text import count, duration
from autoimprove.ui import outcome
from autoimprove.ui.limits import Limit, limits
from autoimprove.ui.lines import activity_line
from autoimprove.ui.summary import TONE_COLOURS

_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_BAR_WIDTH = 24


class LiveDisplay:
    """Verdicts scroll by above a footer that says where the run stands."""

    def __init__(self, *, to_stderr: bool) -> None:
        self._console = terminal(to_stderr=to_stderr)
        self._live: Live | None = None

    def start(self) -> None:
        # A new one each time: a restarted Live would erase as many lines as it last drew.
        self._live = Live(
            console=self._console,
            auto_refresh=False,
            transient=True,
            # Stray prints go above the footer, but never from one destination to another.
            redirect_stdout=not self._console.stderr,
            redirect_stderr=sys.stderr.isatty(),
        )
        self._live.start()

    def stop(self) -> None:
        if self._live:
            self._live.stop()
            self._live = None

    def write(self, line: str, *, wrap: bool) -> None:
        self._console.print(Text.from_ansi(line), no_wrap=not wrap, overflow="fold" if wrap else "ellipsis")

    def refresh(self, state: RunState, live_status: LiveStatus) -> None:
        if self._live:
            workers = worker_rows(live_status.workers, max(2, self._console.height // 3))
            rules = limit_rows(limits(state, live_status.elapsed_s), self._console.width)
            footer = Group(Text(), *workers, *standing(state, live_status.elapsed_s), rules)
            self._live.update(footer, refresh=True)


def terminal(*, to_stderr: bool = False) -> Console:
    """A console that reads no markup or emoji codes in what it prints."""
    return Console(stderr=to_stderr, markup=False, emoji=False, highlight=False)


def row(*parts: str | tuple[str, str] | Text) -> Text:
    """Text that takes one line however narrow the terminal."""
    return Text.assemble(*parts, no_wrap=True, overflow="ellipsis")


def standing(state: RunState, elapsed_s: float) -> list[Text]:
    """The headline, and the totals under it."""
    summary = summary_of(state)
    lead = summary.lead
    style = f"bold {TONE_COLOURS[lead.tone] or ''}".strip()
    headline = row(f"{lead.label}: ", (lead.figure, style), f"  {lead.detail}")
    done = f"{count(len(state.experiments), objective_of(state).noun)}, {len(state.kept)} kept"
    parts = [done, duration(elapsed_s), f"cost {outcome.cost(state).figure}"]
    if kinds := [each.kind.replace("_", " ") for each in summary.caveats if each.kind != "flagged"]:
        parts.append(f"caveats: {', '.join(kinds)}")
    totals = row(" · ".join(parts))
    if summary.flagged:
        totals.append(" · ").append(f"{len(summary.flagged)} flagged", "yellow")
    return [headline, totals]


def worker_rows(workers: Sequence[Activity], most: int) -> list[Text]:
    shown = workers if len(workers) <= most else workers[: most - 1]
    spinner = (_SPINNER[int(time.time() * 4) % len(_SPINNER)], "cyan")
    rows = [
        row(spinner if each.until is None else ("…", "yellow"), " ", activity_line(each)) for each in shown
    ]
    if hidden := len(workers) - len(shown):
        rows.append(row((f"  and {count(hidden, 'more worker')}", "dim")))
    return rows


def limit_rows(rules: Sequence[Limit], width: int) -> RenderableType:
    # In a narrow terminal the bars give way first, and then the time left.
    bar_width = max(4, min(_BAR_WIDTH, width - 56))
    grid = Table.grid(padding=(0, 2))
    for column in range(4):
        grid.add_column(no_wrap=column < 3)
    for each in rules:
        filled = round(each.fraction * bar_width)
        bar = row(("━" * filled, "cyan"), ("─" * (bar_width - filled), "bright_black"))
        grid.add_row(row(each.rule), bar, row(each.used), row((each.left, "dim")))
    return grid
