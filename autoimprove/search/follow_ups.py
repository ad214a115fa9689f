"""An agent may call its change a first step. The next experiment then starts from it, even if it is worse."""

from collections.abc import Sequence

from autoimprove.journal.experiment import Experiment
from autoimprove.journal.state import RunState
from autoimprove.search.strategy import Task

MOST_IN_A_ROW = 3
# With parallel workers, others may have been decided since.
_RECENT = 32


def next_follow_up(state: RunState, in_flight: Sequence[Task]) -> Task | None:
    recent = state.current[-_RECENT:]
    followed = {each.parent_id for each in recent if not (each.bundles or each.retries)}
    followed |= {task.follows.id for task in in_flight if task.follows}
    for each in reversed(recent):
        if each.follow_up and each.id not in followed and each.commit and can_be_parent(state, each):
            parent = state.best_commit if each.kept else each.commit
            if not each.kept or each is state.kept[-1]:
                return Task(parent, own_line=not each.kept, follows=each, follow_ups=_in_a_row(state, each))
    return None


def can_be_parent(state: RunState, experiment: Experiment) -> bool:
    """Whether it passed its tests, broke no rule, and holds nothing that was shown to be false."""
    if experiment.refuted or experiment.id in state.unsound:
        return False
    measured = experiment.status == "discarded" or (
        experiment.status == "guard_failed" and experiment.runs > 0
    )
    return experiment.kept or (measured and not experiment.conflicted)


def _in_a_row(state: RunState, step: Experiment | None) -> int:
    count, child = 0, None
    while step and step.follow_up and count < MOST_IN_A_ROW and child in (None, _first_child(state, step)):
        count, child, step = count + 1, step.id, state.by_id.get(step.parent_id or 0)
    return count


def _first_child(state: RunState, parent: Experiment) -> int | None:
    return next((each.id for each in state.current if each.parent_id == parent.id and not each.bundles), None)
