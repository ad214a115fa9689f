"""How far a run has come under each of its stop rules."""

from typing import NamedTuple

from autoimprove.journal.state import RunState
from autoimprove.objectives.figures import amount
from autoimprove.text import dollars, duration
from autoimprove.ui import outcome


class Limit(NamedTuple):
    rule: str
    used: str
    # From 0 to 1.
    fraction: float
    left: str = ""


def limits(state: RunState, elapsed_s: float) -> list[Limit]:
    rules, found = state.stop_rules, []
    elapsed_s -= state.counted_from.seconds
    if rules.budget_s is not None:
        used = f"{duration(elapsed_s)} of {duration(rules.budget_s)}"
        found.append(
            Limit("budget", used, _share(elapsed_s, rules.budget_s), _left(rules.budget_s - elapsed_s))
        )
    done = state.used.rounds
    for rule, spent, most in (("rounds", done, rules.rounds), ("stale", state.since_keep, rules.stale)):
        if most is not None:
            left = _at_this_pace(elapsed_s, done, most - spent)
            found.append(Limit(rule, f"{spent} of {most}", _share(spent, most), left))
    if rules.cost_usd is not None:
        paid = state.used.cost_usd
        known = dollars(paid) if state.counted_from.cost_usd else outcome.cost(state).figure
        used = f"{known} of {dollars(rules.cost_usd)}"
        left = _at_this_pace(elapsed_s, paid, rules.cost_usd - paid)
        found.append(Limit("cost", used, _share(paid, rules.cost_usd), left))
    if rules.target is not None and state.baseline_score is not None and state.best_level is not None:
        sign = 1 if state.goal == "higher" else -1
        come, whole = state.best_level - state.baseline_score, rules.target - state.baseline_score
        used = f"{amount(state, state.best_level)} → {amount(state, rules.target)}"
        found.append(Limit("target", used, _share(sign * come, sign * whole)))
    return found


def limits_text(state: RunState) -> str:
    return ", ".join(f"{each.rule} {each.used}" for each in limits(state, state.duration_s))


def _share(part: float, whole: float) -> float:
    return min(1.0, max(0.0, part / whole)) if whole > 0 else 1.0


def _left(seconds: float) -> str:
    return f"{duration(seconds)} left" if seconds > 0 else ""


def _at_this_pace(elapsed_s: float, spent: float, remaining: float) -> str:
    left = _left(elapsed_s / spent * remaining) if spent else ""
    return left and f"about {left}"
