"""Everything about one experiment, for `show` and for its row in the report."""

import sys
import textwrap
from collections.abc import Sequence

import click

from autoimprove.journal.experiment import Experiment, numbered
from autoimprove.journal.state import RunState
from autoimprove.objectives.case_history import CaseRow, case_rows
from autoimprove.objectives.choose import objective_of
from autoimprove.objectives.figures import amount
from autoimprove.objectives.movement import MEMORY, figures_of
from autoimprove.text import count, dollars, duration, number, one_line, printable, some, with_unit
from autoimprove.ui import outcome
from autoimprove.ui.diffs import Diff, untested_places
from autoimprove.ui.lines import change
from autoimprove.ui.output import STATUS_COLOURS, echo

_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def facts(state: RunState, experiment: Experiment) -> list[tuple[str, str]]:
    """Labelled values, less those that are empty."""
    units = state.setup.metric_units if state.setup else {}
    metrics = [f"{name} {with_unit(value, units.get(name))}" for name, value in experiment.metrics.items()]
    basis = objective_of(state).basis(state)
    rows = [
        ("Verdict", experiment.reason),
        ("Flagged", "; ".join(experiment.flags)),
        ("Basis", "" if basis == "measured" else basis),
        ("Score", _score(state, experiment)),
        ("Metrics", some(metrics, 20)),
        ("Evidence", experiment.evidence or ""),
        ("Objectives", outcome.objective_values(state, experiment.id) if experiment.objectives else ""),
        ("Resources", _resources(experiment)),
        ("Files", some(experiment.files_changed, 20)),
        ("Size", "" if experiment.lines_changed is None else count(experiment.lines_changed, "line")),
        ("Built on", numbered((each.id for each in state.line_of(experiment)[:-1]), 200)),
        ("Follow-up", experiment.follow_up),
        ("Retries", numbered(experiment.retries, 200)),
        ("Review", "model-judged: passed" * experiment.reviewed),
        ("Supersedes", numbered(experiment.supersedes, 200)),
        ("Joins", numbered(experiment.bundles, 200)),
        ("Agent", _agent(experiment)),
        ("Cost", dollars(experiment.cost_usd)),
        ("Time", ", at ".join(filter(None, (duration(experiment.duration_s), experiment.timestamp)))),
        ("Spent on", _seconds(experiment)),
        ("Commit", (experiment.commit or "")[:12]),
    ]
    return [(label, one_line(value, 1500)) for label, value in rows if value]


def sample_rows(state: RunState, experiment: Experiment) -> list[tuple[str, str, str]]:
    """Seed, the best's score and the candidate's, for each pair."""
    pairs = experiment.samples if objective_of(state).scored else ()
    return [(str(pair.seed), amount(state, pair.best), amount(state, pair.candidate)) for pair in pairs]


def case_sides(row: CaseRow) -> tuple[str, str]:
    """Its value and what `run` said of it, before and after."""
    before, after = (
        f"{number(value)}: {one_line(text, 300)}".removesuffix(": ")
        for value, text in ((row.before, row.text_before), (row.after, row.text_after))
    )
    return before, after


def diff_note(experiment: Experiment, diff: Diff | None) -> str:
    """Why the diff is missing or partial."""
    if diff is None:
        return (
            "This repository no longer holds the commit." if experiment.commit else "No change was recorded."
        )
    if diff.truncated:
        return f"The diff is cut short. For all of it: git show {(experiment.commit or '')[:12]}"
    return "" if diff.text else "No file changed."


def print_experiment(state: RunState, experiment: Experiment, diff: Diff | None) -> None:
    status = click.style(
        objective_of(state).status_name(experiment.status), fg=STATUS_COLOURS.get(experiment.status)
    )
    echo(f"#{experiment.id} {status}: {click.style(one_line(experiment.title, 300), bold=True)}\n")
    for label, value in facts(state, experiment):
        echo(f"{label:<12}{value}")
    _section("Reasoning", experiment.reasoning)
    if rows := sample_rows(state, experiment):
        table = [("seed", "best", "candidate"), *rows]
        _section("Samples", "\n".join("".join(f"{cell:<14}" for cell in row).rstrip() for row in table))
    cases = case_rows(state, experiment)
    for kind, title in (("fixed", "Cases fixed"), ("broken", "Cases broken"), ("failing", "Still failing")):
        _section(title, "\n".join(_case_lines(each) for each in cases if each.change == kind))
    _section("Output", experiment.output)
    echo()
    if diff:
        print_diff(diff, untested_places(diff.shown, experiment.untested))
    if note := diff_note(experiment, diff):
        echo(one_line(note, 300))


def print_diff(diff: Diff, untested: Sequence[int] = ()) -> None:
    if diff.text:
        lines = diff.shown.removesuffix("\n").split("\n")
        for place in untested:
            lines[place] += "    ◀ untested"
        echo("\n".join(map(_coloured, lines) if sys.stdout.isatty() else lines))


def _section(title: str, text: str) -> None:
    # Indented, so that an agent's text cannot pass for a line of ours.
    if body := printable(text).strip("\n"):
        echo(f"\n{click.style(title, bold=True)}\n{textwrap.indent(body, '  ')}")


def _case_lines(row: CaseRow) -> str:
    before, after = case_sides(row)
    return f"{row.id}\n  before  {before}\n  after   {after}"


def _seconds(experiment: Experiment) -> str:
    return ", ".join(f"{step} {duration(seconds)}" for step, seconds in experiment.seconds.items() if seconds)


def _coloured(line: str) -> str:
    if line.startswith(("diff --git", "+++ ", "--- ")):
        return click.style(line, bold=True)
    return click.style(line, fg=_DIFF_COLOURS.get(line[:1]))


def _score(state: RunState, experiment: Experiment) -> str:
    if experiment.score is None or not objective_of(state).scored:
        return ""
    against = (
        "" if experiment.baseline_score is None else f" against {amount(state, experiment.baseline_score)}"
    )
    notes = [
        change(state, experiment),
        count(experiment.runs, "run") if experiment.runs else "",
        "" if experiment.confidence is None else f"confidence {experiment.confidence:.1f}× the noise",
        "a near miss" if experiment.near_miss else "",
    ]
    return ", ".join(filter(None, (amount(state, experiment.score) + against, *notes)))


def _resources(experiment: Experiment) -> str:
    used = figures_of(experiment.resources, {})
    return ", ".join(
        f"{name} {with_unit(value, 'MiB' if name == MEMORY else 's')}" for name, value in used.items()
    )


def _agent(experiment: Experiment) -> str:
    tokens = ((experiment.tokens_in, "in"), (experiment.tokens_out, "out"))
    used = [f"{amount:,} tokens {way}" for amount, way in tokens if amount]
    return ", ".join(filter(None, (experiment.provider, *used, "stuck" if experiment.stuck else "")))
