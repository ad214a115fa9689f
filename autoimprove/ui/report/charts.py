"""Coordinates for the page's SVG. All are percentages, so the charts fit any width without a script."""

from collections.abc import Sequence
from typing import Any

from autoimprove.journal.experiment import Experiment
from autoimprove.journal.state import RunState
from autoimprove.journal.verdict import FAILED
from autoimprove.objectives.figures import percent
from autoimprove.stats.evidence import BenchmarkGain, Gain
from autoimprove.text import number, one_line
from autoimprove.ui.curve import Axis, Point, axis_labels, curve, round_ticks

Steps = Sequence[tuple[int, float]]
MOST_METRICS = 12


def progress_chart(state: RunState) -> dict[str, Any] | None:
    scores = curve(state)
    if not scores or not state.current:
        return None
    axis, last = scores.axis, len(scores.points)
    edges = [
        _corners(
            [(place, score + side * abs(score) * scores.spread) for place, score in scores.best], axis, last
        )
        for side in (1, -1)
    ]
    # Kept experiments come last, so that they are drawn on top.
    marks = [_mark(each, last, axis) for each in sorted(scores.points, key=lambda each: each.experiment.kept)]
    return {
        "best": " ".join(_corners(scores.best, axis, last)),
        "band": " ".join(edges[0] + edges[1][::-1]) if scores.spread else "",
        "spread": percent(scores.spread * 100),
        "baseline": None if state.baseline_score is None else from_top(axis, state.baseline_score),
        **y_axis(axis),
        "x_ticks": [(_x(tick, last), int(tick)) for tick in round_ticks(0, max(last, 5)) if tick <= last],
        "marks": marks,
        "kinds": {kind for mark in marks for kind in mark["kind"].split()},
        "caption": scores.caption,
        "crowded": last > 300,
    }


def intervals(gains: Sequence[Gain | BenchmarkGain | None]) -> list[dict[str, float] | None]:
    """Where each interval lies on one scale, which includes no gain."""
    figures = [_bounds(gain) for gain in gains]
    axis = Axis.around([0.0, *(value for each in figures if each for value in each.values())])
    return [each and {key: from_left(axis, value) for key, value in each.items()} for each in figures]


def _bounds(gain: Gain | BenchmarkGain | None) -> dict[str, float] | None:
    if not gain or gain.low_pct is None or gain.gain_pct is None or gain.high_pct is None:
        return None
    return {"low": gain.low_pct, "gain": gain.gain_pct, "high": gain.high_pct, "zero": 0.0}


def nights_chart(state: RunState) -> dict[str, Any] | None:
    """The score of the user's branch on each night, and with that night's changes."""
    nights = [
        (place, night.baseline_score, night.best_score)
        for place, night in enumerate(state.nights)
        if night.baseline_score is not None and night.best_score is not None
    ]
    if len(nights) < 2:
        return None
    axis, last = Axis.around([score for _, *scores in nights for score in scores]), len(state.nights) - 1
    return {
        "start": [(_x(place, last), from_top(axis, start)) for place, start, _ in nights],
        "best": [(_x(place, last), from_top(axis, best)) for place, _, best in nights],
        **y_axis(axis),
        "x_ticks": [(_x(place, last), place + 1) for place, *_ in nights[:: 1 + last // 8]],
    }


def metric_cards(state: RunState) -> list[dict[str, str]]:
    """How each other metric moved as changes were kept. Which way is better is not known."""
    steps: dict[str, list[tuple[int, float]]] = {name: [(0, v)] for name, v in state.baseline.metrics.items()}
    for place, each in enumerate(state.current, 1):
        for name, value in each.metrics.items() if each.kept else ():
            steps.setdefault(name, []).append((place, value))
    # The score is often a METRIC line too, and has its own chart.
    scores = [each.score for each in state.kept]
    return [
        _metric_card(name, values, max(1, len(state.current)))
        for name, values in steps.items()
        if len(values) > 1 and [value for _, value in values[1:]] != scores
    ]


def _metric_card(name: str, steps: Steps, last: int) -> dict[str, str]:
    first, latest = steps[0][1], steps[-1][1]
    return {
        "name": one_line(name, 60),
        "first": number(first),
        "latest": number(latest),
        "change": percent((latest - first) / abs(first) * 100, signed=True) if first else "",
        "line": " ".join(_corners(steps, Axis.around([value for _, value in steps]), last)),
    }


def _mark(point: Point, last: int, axis: Axis) -> dict[str, Any]:
    experiment, x = point.experiment, _x(point.place, last)
    kind = mark_kind(experiment)
    if point.level is None:
        return {"id": experiment.id, "x": x, "y": None, "kind": f"{kind} unscored"}
    kind += "" if axis.holds(point.level) else " off"
    return {"id": experiment.id, "x": x, "y": from_top(axis, point.level), "kind": kind}


def _corners(steps: Steps, axis: Axis, last: int) -> list[str]:
    """The corners of a line that holds each value until the next."""
    ends = [place for place, _ in steps[1:]] + [last]
    return [
        f"{_x(place, last)},{from_top(axis, value)}"
        for (start, value), end in zip(steps, ends, strict=True)
        for place in (start, end)
    ]


def _x(place: float, last: int) -> float:
    return round(place / last * 100, 2)


def mark_kind(experiment: Experiment) -> str:
    return "kept" if experiment.kept else "failed" if experiment.status in FAILED else "discarded"


def y_axis(axis: Axis) -> dict[str, Any]:
    """Its labelled ticks, and the room that they need, in characters."""
    ticks = axis.ticks()
    labels = axis_labels(ticks)
    return {
        "y_ticks": [(from_top(axis, tick), label) for tick, label in zip(ticks, labels, strict=True)],
        "margin": max(map(len, labels), default=0) + 2,
    }


def from_left(axis: Axis, value: float) -> float:
    return round(axis.height(value) * 100, 2)


def from_top(axis: Axis, value: float) -> float:
    return round(100 - axis.height(value) * 100, 2)
