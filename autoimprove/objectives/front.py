"""With several objectives: the candidates that no other beats on all of them."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate
from operator import or_

from autoimprove.journal.state import RunState
from autoimprove.objectives.standing import Standing, standing_of

# Two values count as different when they lie this many of one run's standard deviations apart.
_DEVIATIONS = 2.0


def front(state: RunState, standing: Standing | None = None) -> list[int]:
    """Of the candidates that nothing has disproved. The best is a member; the baseline can only beat one."""
    if not (points := objective_points(state)):
        return []
    standing = standing or standing_of(state)
    # Best score first, so that whoever could beat a candidate has mostly been seen before it.
    ids = sorted(points.keys() - standing.disproved, key=lambda each: (points[each], -each), reverse=True)
    members = {ids[place] for place in _unbeaten([points[each] for each in ids], _margins(state))}
    return sorted((members | set(standing.holding[-1:])) - {0})


def objective_points(state: RunState) -> dict[int, tuple[float, ...]]:
    """By id: the score and each objective, with the sign that makes higher better."""
    names = list(state.baseline.objectives)
    if not names or state.baseline_score is None:
        return {}
    signs = [-1 if name.endswith("lower") else 1 for name in (state.goal, *names)]
    measured = {0: (state.baseline_score, state.baseline.objectives)} | {
        each.id: (state.levels[each.id], each.objectives)
        for each in state.current
        if each.id in state.levels and (each.kept or (each.status == "discarded" and not each.refuted))
    }
    return {
        id_: tuple(
            sign * value for sign, value in zip(signs, (score, *map(values.__getitem__, names)), strict=True)
        )
        for id_, (score, values) in measured.items()
        if values.keys() >= set(names)
    }


class _Axis:
    """Which points reach a value. A set of points is the bits of one integer, so that none is compared by itself."""

    def __init__(self, values: Sequence[float]) -> None:
        order = sorted(range(len(values)), key=values.__getitem__)
        self._values = [values[place] for place in order]
        self._from = list(accumulate((1 << place for place in reversed(order)), or_, initial=0))[::-1]

    def at_least(self, value: float) -> int:
        return self._from[bisect_left(self._values, value)]

    def above(self, value: float) -> int:
        return self._from[bisect_right(self._values, value)]


def _unbeaten(points: Sequence[tuple[float, ...]], margins: Sequence[float]) -> list[int]:
    """Their places. One point beats another if it is clearly ahead on some axis, and clearly behind on none."""
    axes = [_Axis(values) for values in zip(*points, strict=True)]
    members = 0
    for place, point in enumerate(points):
        nowhere_behind, somewhere_ahead = members, 0
        for axis, value, margin in zip(axes, point, margins, strict=True):
            nowhere_behind &= axis.at_least(value - margin)
            somewhere_ahead |= axis.above(value + margin)
        if not nowhere_behind & somewhere_ahead:
            members = members & (nowhere_behind | somewhere_ahead) | 1 << place
    return [place for place in range(len(points)) if members >> place & 1]


def _margins(state: RunState) -> list[float]:
    noise, known = state.noise, state.setup.objective_noise if state.setup else {}
    size = abs(state.best_level or 0.0) if noise and noise.relative else 1.0
    deviations = [noise.scale * size / 2**0.5 if noise else 0.0]
    return [
        _DEVIATIONS * each
        for each in (*deviations, *(known.get(name, 0.0) for name in state.baseline.objectives))
    ]
