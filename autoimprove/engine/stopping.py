"""When a run ends, and when its agent is stuck."""

from collections.abc import Sequence

from autoimprove.journal.experiment import Experiment
from autoimprove.journal.nights import Used
from autoimprove.journal.records import StopReason
from autoimprove.journal.state import RunState
from autoimprove.journal.verdict import FAILED
from autoimprove.objectives.choose import objective_of
from autoimprove.spec.goal import Stop

STUCK_AFTER = 3
# Whatever the stop rules, an agent that brings no new edit this many times in a row is not called again.
IDLE_AFTER = 20


def stop_reason(
    state: RunState, rules: Stop, elapsed_s: float, since: Used | None = None
) -> StopReason | None:
    """The first stop rule that has fired. `elapsed_s` is the whole run's time, however the rules are counted."""
    if objective_of(state).reached(state, rules):
        return "target"
    used = state.used_in_all._replace(seconds=elapsed_s).since(since or state.counted_from)
    limits: tuple[tuple[StopReason, float | None, float], ...] = (
        ("rounds", rules.rounds, used.rounds),
        ("cost", rules.cost_usd, used.cost_usd),
        ("budget", rules.budget_s, used.seconds),
        ("stale", rules.stale, state.since_keep),
    )
    return next((reason for reason, limit, spent in limits if limit is not None and spent >= limit), None)


def is_over(state: RunState, rules: Stop) -> bool:
    """Whether the run has finished, and these stop rules, counted over all its nights, leave nothing more to do."""
    return bool(state.stop_reason and stop_reason(state, rules, state.duration_s, Used()))


def why_stuck(latest: Experiment) -> str:
    return f"Three failures in a row on the same files, the last being experiment {latest.id}."


def is_stuck(earlier: Sequence[Experiment], latest: Experiment) -> bool:
    """Whether `latest` is the third failure in a row to touch some same file."""
    streak = [*earlier[1 - STUCK_AFTER :], latest]
    if len(streak) < STUCK_AFTER or any(each.status not in FAILED for each in streak):
        return False
    return bool(set.intersection(*(set(each.files_changed) for each in streak)))
