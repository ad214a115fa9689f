"""Where a named loop stands. Its edits are taken with git, so its advice is not a run's."""

import shlex
from dataclasses import replace

import click

from autoimprove.journal.state import RunState
from autoimprove.objectives.choose import summary_of
from autoimprove.objectives.figures import Figure
from autoimprove.text import one_line
from autoimprove.ui import outcome
from autoimprove.ui.output import echo
from autoimprove.ui.summary import finding_row


def print_loop_result(state: RunState, url: str | None = None) -> None:
    passed = state.stop_reason == "target"
    headline = summary_of(state).lead
    findings = [replace(headline, detail="with no edit") if passed and not state.experiments else headline]
    if state.stop_reason and not passed:
        findings.append(Figure("Stopped", outcome.why_stopped(state)))
    if state.experiments:
        findings += [outcome.cost(state), outcome.running_time(state)]
    findings += [replace(each, label=f"Flagged {each.label}") for each in outcome.flagged(state)]
    findings += [Figure("Branch", state.branch)] if state.kept else []
    findings += [Figure("Pull request", one_line(url, 300))] if url else []
    echo("\n" + "\n".join(map(finding_row, findings)))
    branch = shlex.quote(state.branch)
    steps = [(f"git diff HEAD...{branch}", "read the edits")] if state.kept else []
    steps += [(f"git merge {branch}", "take them")] if state.kept and passed else []
    if steps:
        width = max(len(command) for command, _ in steps)
        rows = [f"  {click.style(command.ljust(width), fg='cyan')}  {purpose}" for command, purpose in steps]
        echo("\n".join(["\nNext:", *rows]))
    if not passed and not state.locked:
        echo("\nRunning the loop again goes on from here, and --fresh starts anew.")
