"""Which kind of goal an improve.md or a run has. This is the only place that asks."""

from typing import TYPE_CHECKING, Any

from autoimprove.journal.state import RunState
from autoimprove.objectives.kinds.cases import Cases
from autoimprove.objectives.kinds.judge import Judge
from autoimprove.objectives.kinds.passing import Passing
from autoimprove.objectives.kinds.score import Score
from autoimprove.objectives.kinds.self_reported import SelfReported
from autoimprove.objectives.objective import Objective
from autoimprove.objectives.summary import Summary
from autoimprove.spec.goal import PASS, Goal

if TYPE_CHECKING:  # `status` must start without the spec's model.
    from autoimprove.spec.model import Check


def objective_for(check: "Check") -> Objective:
    """Before there is a run. Only the baseline can show that a score has cases."""
    return _named(check.goal, judged=check.judged) or Score()


def objective_of(state: RunState) -> Objective:
    if state.self_reported:
        return SelfReported()
    return _named(state.goal, judged=state.judged) or (Cases() if state.baseline.case_values else Score())


def summary_of(state: RunState) -> Summary:
    return objective_of(state).summary(state)


def summary_json(state: RunState) -> dict[str, Any]:
    """The document that `run --json` and `status --json` print."""
    labels = {"model_judged": state.judged, "self_reported": state.self_reported}
    allow = list(state.setup.allow or ()) if state.setup else []
    return state.to_json() | summary_of(state).to_json() | labels | {"allow": allow}


def _named(goal: Goal, *, judged: bool) -> Objective | None:
    if goal == PASS:
        return Passing()
    return Judge() if judged else None
