"""When a run ends, and when its agent is stuck."""

from collections.abc import Sequence

from autoimprove.journal.experiment import FAILED, Experiment
from autoimprove.journal.records import StopReason
from autoimprove.journal.state import RunState
from autoimprove.spec.goal import Stop

STUCK_AFTER = 3
# Whatever the stop rules, an agent that brings no new edit this many times in a row is not called again.
IDLE_AFTER = 20


def stop_reason(state: RunState, rules: Stop, elapsed_s: float) -> StopReason | None:
    """The first stop rule that has fired."""
    if state.goal == "pass" and (state.counts["kept"] or state.stop_reason == "target"):
        return "target"  # An iteration that still fails is carried forward as `kept_equal`.
    best = state.best_level
    if rules.target is not None and best is not None:
        reached = best <= rules.target if state.goal == "lower" else best >= rules.target
        if reached:
            return "target"
    limits: tuple[tuple[StopReason, float | None, float], ...] = (
        ("rounds", rules.rounds, state.rounds),
        ("cost", rules.cost_usd, state.cost_usd or 0.0),
        ("budget", rules.budget_s, elapsed_s),
        ("stale", rules.stale, state.since_keep),
    )
    return next((reason for reason, limit, used in limits if limit is not None and used >= limit), None)


def is_over(state: RunState, rules: Stop) -> bool:
    """Whether the run has finished, and these stop rules leave nothing more to do."""
    return bool(state.stop_reason and stop_reason(state, rules, state.duration_s))


def why_stuck(latest: Experiment) -> str:
    return f"Three failures in a row on the same files, the last being experiment {latest.id}."


def is_stuck(earlier: Sequence[Experiment], latest: Experiment) -> bool:
    """Whether `latest` is the third failure in a row to touch some same file."""
    streak = [*earlier[1 - STUCK_AFTER :], latest]
    if len(streak) < STUCK_AFTER or any(each.status not in FAILED for each in streak):
        return False
    return bool(set.intersection(*(set(each.files_changed) for each in streak)))
