"""An experiment, or a worker, on one line."""

import math
import time

import click

from autoimprove.journal.experiment import Experiment
from autoimprove.journal.live import Activity
from autoimprove.journal.state import RunState
from autoimprove.objectives.choose import objective_of
from autoimprove.objectives.figures import amount, percent
from autoimprove.system.secrets import redact
from autoimprove.text import count, duration, one_line
from autoimprove.ui.output import STATUS_COLOURS

MARKS = {"kept": "✓", "kept_equal": "=", "discarded": "·", "no_change": "·", "rejected": "⊘"}
_NO_EDIT = "no edit was made"


def experiment_line(state: RunState, experiment: Experiment) -> str:
    """The line with its colours, which `output.echo` drops wherever they are not wanted."""
    objective = objective_of(state)
    verdict = f"{MARKS.get(experiment.status, '✗')} {objective.status_name(experiment.status):<12}"
    parts = [f"{f'#{experiment.id}':>4}", click.style(verdict, fg=STATUS_COLOURS.get(experiment.status))]
    if objective.scored:
        score = "" if experiment.score is None else amount(state, experiment.score)
        parts.append(f"{score:>8} {change(state, experiment):>7} ")
    if tag := objective.tag(experiment):
        parts.append(f"[{tag}]")
    if word := fate(state, experiment):
        parts.append(f"[{word}]")
    if experiment.flags:
        parts.append(click.style("[flagged]", fg="yellow"))
    parts.append(click.style(one_line(experiment.title, 72), bold=experiment.kept or None))
    if remark := _remark(state, experiment):
        parts.append(click.style(f"({one_line(remark, 100).removesuffix('.')})", dim=True))
    return " ".join(parts)


def fate(state: RunState, experiment: Experiment) -> str:
    """What became of a change that was kept, if it is no longer on the run's branch."""
    fates = {"withdrawn": state.withdrawn, "merged": state.merged, "reverted": state.reverted}
    return next((word for word, ids in fates.items() if experiment.id in ids), "")


def change(state: RunState, experiment: Experiment) -> str:
    if experiment.delta_pct is None or not objective_of(state).scored:
        return ""
    return percent(experiment.delta_pct, signed=True)


def activity_line(activity: Activity) -> str:
    now = time.time()
    parts = ["" if activity.experiment is None else f"#{activity.experiment}", one_line(activity.phase, 60)]
    if activity.until is not None:
        parts[-1] += f", going on in {_whole_seconds(math.ceil(activity.until - now))}"
    elif activity.since and now - activity.since >= 2:  # A clock on each brief phase would only flicker.
        parts.append(_whole_seconds(int(now - activity.since)))
    parts += [one_line(activity.provider, 30), one_line(redact(activity.title), 80)]
    return "  ".join(filter(None, parts))


def _whole_seconds(seconds: int) -> str:
    return duration(seconds) if seconds >= 10 else f"{max(seconds, 0)}s"


def _remark(state: RunState, experiment: Experiment) -> str:
    """What the figures on the line do not already say."""
    if experiment.flags:
        return "; ".join(experiment.flags)
    if experiment.reason == _NO_EDIT and experiment.title == "No edit":
        return ""
    if not objective_of(state).scored:
        return objective_of(state).reason_of(experiment)
    if experiment.kept and experiment.lines_changed:
        return count(experiment.lines_changed, "line")
    if experiment.near_miss:
        return "near miss"
    better = (experiment.delta_pct or 0) * (1 if state.goal == "higher" else -1) > 0
    obvious = experiment.kept or (experiment.status == "discarded" and not better)
    return "" if obvious else experiment.reason
