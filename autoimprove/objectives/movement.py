"""What moved besides the score: time, memory and every metric, from the baseline to the best."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from autoimprove.journal.state import RunState
from autoimprove.journal.verdict import Resources, Verification
from autoimprove.text import with_unit

# Names with a space, which no METRIC has. Each with its unit, and the least growth that is more than jitter.
WALL, CPU, MEMORY = "wall time", "CPU time", "peak memory"
RESOURCES = {WALL: ("s", 0.05), CPU: ("s", 0.05), MEMORY: ("MiB", 5.0)}
# A metric is in step with the score if their factors of change, or the inverse, agree this closely.
_IN_STEP = 0.25
LARGE = 1.5


class Movement(NamedTuple):
    name: str
    before: float
    after: float
    unit: str
    # Whether it moved enough to be a side effect.
    large: bool

    @property
    def text(self) -> str:
        return f"{with_unit(self.before, self.unit)} → {with_unit(self.after, self.unit)}"

    @property
    def change_pct(self) -> float | None:
        return 100 * (self.after - self.before) / abs(self.before) if self.before else None


def figures_of(resources: Resources | None, metrics: Mapping[str, float]) -> dict[str, float]:
    used = (resources.wall_s, resources.cpu_s, resources.peak_mb) if resources else ()
    # Further digits are jitter.
    rounded = {
        name: float(f"{value:.3g}") for name, value in zip(RESOURCES, used, strict=False) if value is not None
    }
    return rounded | dict(metrics)


def _unpaired(state: RunState) -> dict[str, list[float]]:
    """Until there is a verification. Times are left out, since the machine's own speed moves them as much."""
    before = figures_of(state.baseline.resources, state.baseline.metrics)
    after = figures_of(state.kept[-1].resources, state.kept[-1].metrics)
    return {name: [before[name], after[name]] for name in before if name in after and name not in (WALL, CPU)}


def movements(state: RunState, found: Verification) -> list[Movement]:
    """Side effects come first. Before the verification, nothing else can be told from noise."""
    if not state.kept:
        return []
    moved = found.moved if found.verified else _unpaired(state)
    settings, units = (state.setup.settings, state.setup.metric_units) if state.setup else ({}, {})
    score = settings.get("score") or ""
    own = {"wall-time": WALL, "cpu-time": CPU, "peak-memory": MEMORY}.get(
        score, score.removeprefix("METRIC ")
    )
    step = _log_factor(state.baseline_score, state.best_level)
    listed = [
        Movement(
            name,
            old,
            new,
            RESOURCES[name][0] if name in RESOURCES else units.get(name, ""),
            _is_large(name, old, new, step),
        )
        for name, (old, new) in moved.items()
        if name != own and (name in RESOURCES or (old, new) != (state.baseline_score, state.best_score))
    ]
    shown = (each for each in listed if each.large or (found.verified and each.before != each.after))
    return sorted(shown, key=lambda each: not each.large)


def _is_large(name: str, before: float, after: float, score_step: float | None) -> bool:
    if name in RESOURCES:
        return after >= LARGE * before and after - before >= RESOURCES[name][1]
    if (step := _log_factor(before, after)) is None:
        return before != after
    in_step = score_step is not None and abs(abs(step) - abs(score_step)) <= _IN_STEP * abs(step)
    return abs(step) >= math.log(2) - 1e-9 and not in_step


def _log_factor(before: float | None, after: float | None) -> float | None:
    return math.log(after / before) if before and after and after / before > 0 else None
