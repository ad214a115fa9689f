"""The records that a Run needs before it can be made: a run's first, and the first of each later night."""

import secrets
import time

from autoimprove.journal import writer
from autoimprove.journal.records import Calibrated, Record, RunStarted
from autoimprove.journal.state import RunState
from autoimprove.objectives.choose import objective_for
from autoimprove.spec.model import Spec
from autoimprove.system.project import Project


def begin(project: Project, spec: Spec, calibrated: Calibrated, branch: str, backup_branch: str) -> RunState:
    """A new run. If `branch` is taken, it gets a number."""
    state, repo = RunState(), project.repo
    started = RunStarted(
        run_id=f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}",
        name=spec.name,
        goal=spec.check.goal,
        branch=repo.unused_branch(branch),
        backup_branch=backup_branch,
        user_branch=repo.current_branch(),
        base_commit=calibrated.setup.base_commit,
        judged=objective_for(spec.check).asks_judge,
    )
    record(project, state, started)
    record(project, state, calibrated)
    return state


def record(project: Project, state: RunState, news: Record) -> None:
    """Add to the journal while no Run is open. The caller holds the project's lock."""
    writer.append(project.store, state, news, state.duration_s)
