"""The closing summary, which is also what `status` prints."""

import re
import sys
import textwrap
from pathlib import Path

import click

from autoimprove.journal.state import RunState
from autoimprove.objectives.figures import Figure
from autoimprove.text import one_line
from autoimprove.ui import outcome
from autoimprove.ui.advice import next_steps
from autoimprove.ui.limits import limits_text
from autoimprove.ui.nights import night_rows
from autoimprove.ui.output import echo
from autoimprove.ui.view import View

TONE_COLOURS = {"good": "green", "bad": "red", "caution": "yellow", "plain": None}
_LABEL_WIDTH = 17
_MOST_NAMED = 5
# A number stays on one line with the word after it.
_UNBREAKABLE = re.compile(r"(?<=[\d→]) ")


def print_summary(state: RunState, folder: Path | None = None) -> None:
    """With the project's `folder`, it also says whether the user has taken the changes."""
    view = View.of(state, folder, ask_git=state.state != "running")  # It would disturb the timings.
    width = _width()
    echo(f"{click.style(one_line(state.name), bold=True)}: {state.state}\n")
    if alarm := view.summary.alarm:
        echo(click.style("THE RESULT DID NOT HOLD", fg="red", bold=True, reverse=True))
        echo(click.style(textwrap.fill(alarm, width), fg="red") + "\n")
    for finding in _findings(view):
        echo(finding_row(finding, width))
    if steps := next_steps(view):
        echo("\nNext:")
        column = max(len(step.command) for step in steps)
        for step in steps:
            echo(f"  {click.style(step.command.ljust(column), fg='cyan')}  {step.purpose}")


def _width() -> int:
    """Lines stay whole in a pipe, where they are searched rather than read."""
    if not sys.stdout.isatty():
        return sys.maxsize
    import shutil  # It loads every compressor, and agents call `status` through a pipe.

    return max(40, shutil.get_terminal_size().columns)


def finding_row(finding: Figure, width: int = sys.maxsize) -> str:
    glued = _UNBREAKABLE.sub("\0", finding.text)
    lines = textwrap.wrap(glued, width - _LABEL_WIDTH, break_long_words=False, break_on_hyphens=False)
    text = ("\n" + " " * _LABEL_WIDTH).join(lines).replace("\0", " ")
    if colour := TONE_COLOURS[finding.tone]:
        cut = len(finding.figure)
        text = click.style(text[:cut], fg=colour, bold=True) + text[cut:]
    return f"{finding.label:<{_LABEL_WIDTH}}{text}"


def result_rows(view: View) -> list[Figure]:
    """The headline, and whatever qualifies it."""
    summary = view.summary
    rows = [summary.lead]
    for each in outcome.open_doubts(view):
        rows += [Figure("Why", each.reason), Figure("To verify it", each.remedy)]
    rows += [summary.beside] if summary.beside else []
    rows += [Figure("Caveat", text, tone="caution") for text in outcome.caveat_texts(summary)]
    return rows + _listed("Benchmarks", _named(outcome.benchmark_rows(summary.benchmarks)))


def _findings(view: View) -> list[Figure]:
    state, summary = view.state, view.summary
    found = result_rows(view)
    found += _listed("Also moved", _named(outcome.moved_rows(summary)))
    found += _listed("Front", [f"#{each} {outcome.objective_values(state, each)}" for each in summary.front])
    found += [outcome.tally(state), outcome.cost(state)]
    found.append(Figure("Time", outcome.running_time(state).figure, outcome.time_split(state)))
    found += _listed("Flagged", _named(outcome.flagged(state)), _MOST_NAMED)
    found += _listed("Withdrawn", _named(outcome.withdrawn(view)), _MOST_NAMED)
    found += _listed("Nights", _nights(view), _MOST_NAMED)
    if grants := outcome.grants(state):
        found.append(Figure("Allowed", ", ".join(grants)))
    if state.stop_reason:
        found.append(Figure("Stopped", outcome.why_stopped(state)))
    elif rules := limits_text(state):
        found.append(Figure("Stop rules", rules))
    if state.kept and state.branch:
        found.append(Figure("Branch", one_line(state.branch)))
    return [*found, *filter(None, [outcome.applied(view)])]


def _nights(view: View) -> list[str]:
    """The latest first."""
    lines = []
    for night in reversed(night_rows(view.state)):
        scores = f"{night.start} → {night.best}" if view.objective.scored else ""
        regression = night.regression and f"your branch scored {night.regression}"
        lines.append(
            f"{night.date} {night.commit}  {'; '.join(filter(None, (scores, night.events, regression)))}"
        )
    return lines


def _named(rows: list[Figure]) -> list[str]:
    return [f"{each.label} {each.text}" for each in rows]


def _listed(label: str, rows: list[str], most: int = 8) -> list[Figure]:
    more = [f"and {len(rows) - most} more, listed in the report"] * (len(rows) > most)
    return [Figure("" if place else label, text) for place, text in enumerate([*rows[:most], *more])]
