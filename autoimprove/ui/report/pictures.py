"""The parts of the page that only some runs have: the tree of lines, the front, the cases and the profile."""

from typing import Any

from autoimprove.journal.experiment import Experiment
from autoimprove.journal.state import RunState
from autoimprove.objectives.front import objective_points
from autoimprove.text import one_line
from autoimprove.ui import outcome
from autoimprove.ui.advice import taking_member
from autoimprove.ui.curve import Axis, axis_labels
from autoimprove.ui.report.charts import from_left, from_top, mark_kind, y_axis
from autoimprove.ui.view import View

_MOST_CASE_ROWS = 30


def tree(state: RunState) -> dict[str, Any] | None:
    """Time runs to the right. The top row holds what was made from the best, and each other line has a row below."""
    rows, places, starts = {0: 0}, {0: 0}, 0
    off_best = {
        each.id
        for each in state.current
        if each.reference not in (None, each.parent) or state.line_of(each)[1:]
    }
    for place, each in enumerate(state.current, 1):
        places[each.id], rows[each.id] = place, 0
        if each.id in off_best and not each.kept:
            starts += not rows.get(each.parent_id or 0)
            rows[each.id] = rows.get(each.parent_id or 0) or 1 + (starts - 1) % 8
    if not off_best:
        return None
    depth = max(1, *rows.values())
    at = {
        id_: (round(100 * places[id_] / len(state.current), 2), round(100 * row / depth, 2))
        for id_, row in rows.items()
    }
    return {
        "height": 40 + 24 * depth,
        "edges": [
            (*at.get(state.by_id[id_].parent_id or 0, at[0]), *at[id_], state.by_id[id_].kept)
            for id_ in sorted(off_best)
        ],
        "marks": [{"id": each.id, "at": at[each.id], "kind": mark_kind(each)} for each in state.current],
    }


def front_plot(view: View) -> dict[str, Any] | None:
    """The score against the first further objective. The list beside it has every objective."""
    state, members = view.state, view.summary.front
    if not members:
        return None
    name = next(iter(state.baseline.objectives))
    values = {
        id_: (state.by_id[id_].objectives[name], state.levels[id_])
        if id_
        else (state.baseline.objectives[name], state.baseline_score or 0.0)
        for id_ in objective_points(state)
    }
    across, up = (Axis.around(list(each)) for each in zip(*values.values(), strict=True))
    x_ticks = across.ticks()[:: 1 + len(across.ticks()) // 5]
    return {
        "caption": (
            f"across: {outcome.objective_name(name)}, "
            f"{name.rpartition(' ')[2]} is better; up: the score, {state.goal} is better"
        ),
        "x_ticks": [
            (from_left(across, tick), label)
            for tick, label in zip(x_ticks, axis_labels(x_ticks), strict=True)
        ],
        **y_axis(up),
        "marks": [
            {
                "id": id_,
                "at": (from_left(across, x), from_top(up, y)),
                "kind": "member kept" if id_ in members else "discarded" if id_ else "discarded off",
                "text": outcome.objective_values(state, id_),
            }
            for id_, (x, y) in sorted(values.items(), key=lambda item: item[0] in members)
        ],
        "members": [_member(view, each) for each in members],
    }


def _member(view: View, member: int) -> dict[str, Any]:
    branch, arrival = one_line(view.arrival.branch), view.arrival
    notes = {
        f"It conflicts with {branch} as it is now.": member in arrival.blocked,
        f"{branch} has it.": member in arrival.present,
        f"It was reverted on {branch}.": member in arrival.reverted,
    }
    return {
        "id": member,
        "title": one_line(view.state.by_id[member].title, 100),
        "text": outcome.objective_values(view.state, member),
        "best": member == view.state.best_id,
        "taking": taking_member(view, member),
        "note": " ".join(note for note, is_true in notes.items() if is_true),
    }


def case_movers(state: RunState) -> list[Experiment]:
    """Every kept experiment that moved a case, and then the latest others. The page's script lists the cases."""
    moving = [each for each in state.experiments if each.cases and (each.cases.fixed or each.cases.broken)]
    latest = [each.id for each in moving if not each.kept][-_MOST_CASE_ROWS:]
    return [each for each in moving if each.kept or each.id in latest]


def profiles(state: RunState) -> list[tuple[str, Any]]:
    named = {
        "Before": state.profiles.get(state.base_commit),
        "After": state.profiles.get(state.best_commit) if state.kept else None,
    }
    return [
        (label, each)
        for label, each in named.items()
        if each and (each.functions or each.text) and not each.text.startswith("No profile")
    ]
