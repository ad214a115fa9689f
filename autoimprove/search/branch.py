"""Greedy while that pays. On a stall, lines start from other candidates, and each gets a few steps to prove itself."""

import math
import random
from collections import Counter
from collections.abc import Sequence
from statistics import median

from autoimprove.journal.experiment import Experiment
from autoimprove.journal.state import RunState
from autoimprove.objectives.front import front
from autoimprove.search.follow_ups import can_be_parent
from autoimprove.search.greedy import Greedy
from autoimprove.search.strategy import Task

# Experiments without a keep before the first line, and on the best between two lines.
_STALL, _BETWEEN = 8, 1
# What a verdict that noise left unclear counts for. Such gains are better collected by bundles than left for a line.
_UNCLEAR = 0.2
# A line's first steps go on from the latest, even if it is worse. It ends after so many that do not better it.
_FREE_STEPS, _PATIENCE = 2, 4
_COMBINING = 0.15
_RECENT = 300


class Branch:
    def next(self, state: RunState, in_flight: Sequence[Task], rng: random.Random) -> Task:
        greedy = Greedy().next(state, in_flight, rng)
        # Parallel workers share the turns: one line at a time, and the others stay on the best.
        if greedy.follows or greedy.bundle or any(each.own_line for each in in_flight):
            return greedy
        stall = state.current[max(0, len(state.current) - min(state.since_keep, _RECENT)) :]
        if sum(map(_weight_in_stall, stall)) < _STALL:
            return greedy
        steps = _latest_line([each for each in stall if _is_off_best(each)])
        if steps and (head := _head(state, steps)):
            return Task(head.commit or "", own_line=True)
        if any(map(_is_off_best, stall[-_BETWEEN:])) or not (starts := _starts(state)):
            return greedy
        start, other = rng.choices([state.by_id[each] for each in starts], list(starts.values()), k=2)
        combine = other if other is not start and rng.random() < _COMBINING else None
        return Task(start.commit or "", own_line=True, combine=combine)


def _weight_in_stall(experiment: Experiment) -> float:
    return _UNCLEAR if experiment.evidence == "unclear" and not experiment.case_values else 1


def _is_off_best(experiment: Experiment) -> bool:
    return experiment.reference not in (None, experiment.parent)


def _latest_line(off_best: Sequence[Experiment]) -> list[Experiment]:
    steps: list[Experiment] = []
    for each in off_best:
        goes_on = steps and each.parent_id in (steps[0].parent_id, *(step.id for step in steps))
        steps = [*steps, each] if goes_on else [each]
    return steps


def _head(state: RunState, steps: Sequence[Experiment]) -> Experiment | None:
    """What the line's next step starts from. None once it has had its chance."""
    measured = [each for each in steps if can_be_parent(state, each) and each.id in state.levels]
    if len(steps) <= _FREE_STEPS:
        start = state.by_id.get(steps[0].parent_id or 0)
        return measured[-1] if measured else start if start and can_be_parent(state, start) else None
    # The steps down into a valley are not held against the climb out of it.
    climb = [each for each in measured if each not in steps[: _FREE_STEPS - 1]]
    head = max(climb, key=lambda each: _height(state, each), default=None)
    return head if head and head in steps[-_PATIENCE:] else None


def _starts(state: RunState) -> dict[int, float]:
    """By id, the chance of starting a line: good candidates with few children, and those that are best at something."""
    recent = state.current[-_RECENT:]
    able = [
        each
        for each in recent
        if can_be_parent(state, each) and each.id in state.levels and each.id != state.best_id
    ]
    if not able:
        return {}
    heights = {each.id: _height(state, each) for each in able}
    middle = median(heights.values())
    spread = median(abs(height - middle) for height in heights.values()) or 1.0
    children, members, wins = (
        Counter(each.parent_id for each in recent),
        set(front(state)),
        _case_wins(state, able),
    )
    return {
        id_: (1.01 + math.tanh((height - middle) / spread) + 2 * (id_ in members) + 4 * wins.get(id_, 0))
        / (1 + children[id_])
        for id_, height in heights.items()
    }


def _case_wins(state: RunState, able: Sequence[Experiment]) -> dict[int, float]:
    """How many cases each does better on than the best, as a share of the most that any does."""
    sign, best = 1 if state.goal == "higher" else -1, state.best_cases
    wins = {
        each.id: sum(sign * (value - best.get(name, value)) > 0 for name, value in each.case_values.items())
        for each in able
    }
    return {id_: won / max(wins.values()) for id_, won in wins.items() if won}


def _height(state: RunState, experiment: Experiment) -> float:
    return state.levels[experiment.id] * (1 if state.goal == "higher" else -1)
