"""The brief's lines about one experiment, one benchmark or one part of the scope."""

import math
import posixpath
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict

from autoimprove.journal.experiment import Experiment
from autoimprove.journal.state import RunState
from autoimprove.objectives.figures import percent
from autoimprove.stats.evidence import BenchmarkGain
from autoimprove.text import clip, count, number, one_line, some, with_unit

_BENCHMARKS = 30
# From the spread of a pair's log ratio to the range that holds 95% of single runs, leaving out the machine's drift.
_RUN_RANGE = 1.96 / math.sqrt(2)


def describe(state: RunState, experiment: Experiment) -> str:
    score = "" if experiment.score is None else f", score {with_unit(experiment.score, state.unit)}"
    evidence = f" ({experiment.evidence})" if experiment.evidence and experiment.status == "discarded" else ""
    said = [one_line(experiment.reason, 300)]
    for verb, names in asdict(experiment.cases).items() if experiment.cases else ():
        said += [f"{verb.title()}: {clip(some(names, 6), 120)}."] if names else []
    if moved := clearly_moved(experiment.benchmarks):
        said.append(f"Gains by benchmark: {clip(some(moved, 4), 300)}.")
    return f"{named(experiment)}: {experiment.status}{evidence}{score}. {' '.join(said)}".rstrip()


def named(experiment: Experiment) -> str:
    size = "" if experiment.lines_changed is None else f", {count(experiment.lines_changed, 'line')}"
    files = f" [{clip(some(experiment.files_changed, 3), 150)}{size}]" if experiment.files_changed else ""
    return f"#{experiment.id} {experiment.title}{files}"


def trade_off(state: RunState, experiment: Experiment) -> str:
    figures = (f"{name.rpartition(' ')[0]} {number(value)}" for name, value in experiment.objectives.items())
    return (
        f"#{experiment.id} {experiment.title}: "
        f"score {with_unit(state.levels.get(experiment.id), state.unit)}, {', '.join(figures)}"
    )


def benchmarks(state: RunState) -> list[str]:
    """Each at the best, the largest share first."""
    known = state.setup.score.benchmarks if state.setup else {}
    suite = {name: each for name, each in known.items() if not each.quality}
    latest = {gain.name: gain for each in state.kept for gain in each.benchmarks}
    values = {name: latest[name].after if name in latest else each.value for name, each in suite.items()}
    # Only costs in one unit add up to a whole.
    totals: dict[str, float] = {}
    for name, each in suite.items():
        if each.goal == "lower":
            totals[each.unit] = totals.get(each.unit, 0.0) + values[name]
    shares = {
        name: values[name] / totals[each.unit]
        for name, each in suite.items()
        if each.goal == "lower" and totals[each.unit] > 0
    }
    some_unscored = len({each.scored for each in suite.values()}) > 1
    rows = []
    for name in sorted(suite, key=lambda name: -shares.get(name, 0.0))[:_BENCHMARKS]:
        each, value = suite[name], values[name]
        facts = [with_unit(value, each.unit)]
        if each.scale:
            ends = (value * math.exp(side * _RUN_RANGE * each.scale) for side in (-1, 1))
            facts[0] += " ({} to {} is within one run's noise)".format(*map(number, ends))
        if name in shares:
            facts.append(f"{percent(100 * shares[name])} of the total")
        if name in latest:
            facts.append(f"began at {with_unit(each.value, each.unit)}")
        if some_unscored and not each.scored:
            facts.append("not in the score")
        rows.append(f"{one_line(name)}: {', '.join(facts)}")
    return [*rows, f"and {len(suite) - len(rows)} more"] if len(suite) > len(rows) else rows


def folders(files: Sequence[str]) -> str:
    """Stands in for a list of files that is too long to be of use."""
    sizes = Counter(posixpath.dirname(path) or "." for path in sorted(files))
    return some([f"{folder}/ ({size})" for folder, size in sizes.most_common()], 15)


def clearly_moved(gains: Sequence[BenchmarkGain]) -> list[str]:
    """Those whose interval leaves out zero, the worst first."""
    moved = [
        (each.gain_pct, each.name, each.low_pct, each.high_pct)
        for each in gains
        if each.gain_pct and each.low_pct and each.high_pct and each.low_pct * each.high_pct > 0
    ]
    return [
        f"{name} {percent(gain, signed=True)}"
        + (f" ({percent(low)} to {percent(high)})" if low != high else "")
        for gain, name, low, high in sorted(moved)
    ]
