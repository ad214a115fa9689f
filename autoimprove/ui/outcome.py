"""The rows that go with a run's headline. Every view takes them from here, so that they all agree."""

from collections import Counter
from collections.abc import Sequence

from autoimprove.journal.experiment import Experiment, numbered
from autoimprove.journal.state import RunState
from autoimprove.journal.verdict import STATUSES
from autoimprove.objectives.choose import objective_of
from autoimprove.objectives.figures import Figure, Tone, amount, direction, move, percent
from autoimprove.objectives.summary import Doubt, Summary
from autoimprove.stats.evidence import BenchmarkGain
from autoimprove.text import count, dollars, duration, one_line, some, with_unit
from autoimprove.ui.view import View


def tally(state: RunState) -> Figure:
    objective = objective_of(state)
    parts = [f"{state.counts[each]} {objective.status_name(each)}" for each in STATUSES if state.counts[each]]
    return Figure(f"{objective.noun.title()}s", str(len(state.experiments)), ", ".join(parts))


def cost(state: RunState) -> Figure:
    """A sum that misses some experiments is a lower bound, and says so."""
    unpriced = sum(each.cost_usd is None for each in state.experiments)
    if state.cost_usd is None or (unpriced and not state.cost_usd):
        return Figure("Cost", "unknown")
    details = [f"unknown for {count(unpriced, objective_of(state).noun)}"] if unpriced else []
    if state.counted_from.cost_usd:
        details.append(f"{dollars(state.used.cost_usd)} in the latest night")
    return Figure("Cost", f"{'at least ' if unpriced else ''}{dollars(state.cost_usd)}", "; ".join(details))


def running_time(state: RunState) -> Figure:
    return Figure("Time", duration(state.duration_s))


def seconds_spent(state: RunState) -> list[tuple[str, float, float]]:
    """For the latest night: each step, its seconds and its share of them all, the longest first."""
    totals: Counter[str] = Counter()
    rounds = [each for each in state.experiments if not each.retries]
    for each in rounds[state.counted_from.rounds :]:
        totals.update(each.seconds)
    whole = totals.total()
    return [(step, seconds, seconds / whole) for step, seconds in totals.most_common() if seconds > 0]


def time_split(state: RunState) -> str:
    return ", ".join(f"{step} {share:.0%}" for step, _, share in seconds_spent(state) if share >= 0.005)


def why_stopped(state: RunState) -> str:
    if not state.stop_reason:
        return ""
    reason, detail = objective_of(state).stop_words(state.stop_reason), one_line(state.stop_detail, 600)
    return f"{reason}: {detail}" if detail else reason


def flagged(state: RunState) -> list[Figure]:
    """Kept changes that a person should read before merging."""
    return [_caution(each, "; ".join(each.flags)) for each in state.kept if each.flags]


def withdrawn(view: View) -> list[Figure]:
    """Changes that were kept and then taken back, the latest first."""
    experiments = [view.state.by_id[each] for each in reversed(view.summary.withdrawn)]
    return [_caution(each, each.reason) for each in experiments]


def _caution(experiment: Experiment, why: str) -> Figure:
    return Figure(f"#{experiment.id}", one_line(experiment.title, 80), one_line(why, 300), "caution")


def grants(state: RunState) -> list[str]:
    return [one_line(each, 200) for each in (state.setup and state.setup.allow) or ()]


def open_doubts(view: View) -> list[Doubt]:
    """Why the gain is not called verified. That a run is still under way needs no remedy."""
    return [
        Doubt(each.kind, one_line(each.reason, 900), view.addressed(one_line(each.remedy, 900)))
        for each in view.summary.doubts
        if view.summary.unverified and each.kind != "unfinished"
    ]


def caveat_texts(summary: Summary, *left_out: str) -> list[str]:
    """Less those of the kinds `left_out`, and those that are shown as doubts."""
    shown = {*left_out, *(each.kind for each in summary.doubts)}
    return [one_line(each.text, 900) for each in summary.caveats if each.kind not in shown]


def by_interest(benchmarks: Sequence[BenchmarkGain]) -> list[BenchmarkGain]:
    """Clear losses come first, and then the largest gains."""
    return sorted(benchmarks, key=lambda each: (_tone(each) != "bad", -(each.gain_pct or 0.0)))


def benchmark_rows(benchmarks: Sequence[BenchmarkGain]) -> list[Figure]:
    rows = []
    for each in by_interest(benchmarks):
        ends = move(each.before, each.after, one_line(each.unit, 20))
        rows.append(Figure(one_line(each.name, 120), ends, _change(each), _tone(each)))
    return rows


def _change(gain: BenchmarkGain) -> str:
    if gain.gain_pct is None or gain.low_pct is None or gain.high_pct is None:
        return ""
    if gain.low_pct == gain.high_pct:
        return direction(gain.gain_pct)
    return f"{direction(gain.gain_pct)}, 95% interval {percent(gain.low_pct)} to {percent(gain.high_pct)}"


def _tone(gain: BenchmarkGain) -> Tone:
    """Only a change that its interval sets apart from none has a colour."""
    if (gain.low_pct or 0.0) > 0:
        return "good"
    return "bad" if (gain.high_pct or 0.0) < 0 else "plain"


def moved_rows(summary: Summary) -> list[Figure]:
    """Time, memory and each metric, from the baseline to the best."""
    return [
        Figure(
            one_line(each.name, 60),
            each.text,
            "" if each.change_pct is None else percent(each.change_pct, signed=True),
            "caution" if each.large else "plain",
        )
        for each in summary.moved
    ]


def objective_values(state: RunState, experiment_id: int) -> str:
    notations = state.setup.objective_notations if state.setup else {}
    experiment = state.by_id.get(experiment_id)
    values = experiment.objectives if experiment else state.baseline.objectives
    score = state.levels.get(experiment_id, experiment.score) if experiment else state.baseline_score
    others = (
        f"{objective_name(name)} {with_unit(value, notations[name].unit if name in notations else None)}"
        for name, value in values.items()
    )
    return ", ".join([f"score {amount(state, score)}", *others])


def objective_name(text: str) -> str:
    return one_line(text.rpartition(" ")[0].removeprefix("METRIC ").replace("{value}", "").strip(" :="), 40)


def applied(view: View) -> Figure | None:
    """What the user's branch has of the run, if it has anything or stands in the way."""
    arrival, kept = view.arrival, {each.id for each in view.state.kept}
    branch, has, parts = one_line(arrival.branch), len(arrival.present & kept), []
    if has == len(kept) > 0:
        parts.append(f"{branch} has {'the kept change' if has == 1 else 'every kept change'}")
    elif has:
        parts.append(f"{branch} has {has} of the {len(kept)} kept changes")
    if members := [each for each in view.summary.front if each in arrival.present - kept]:
        parts.append(f"{branch} has {numbered(members)} from the front")
    if reverted := sorted(arrival.reverted & kept):
        parts.append(f"{numbered(reverted)} {'were' if reverted[1:] else 'was'} reverted on {branch}")
    if arrival.conflicts:
        what = "the other kept changes" if has or reverted else "the kept changes"
        parts.append(f"{what} conflict with {branch} in {one_line(some(arrival.conflicts, 3), 300)}")
    return Figure("Applied" if arrival.present else "Not applied", "; ".join(parts)) if parts else None
