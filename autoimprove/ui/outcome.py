"""What a run came to, in plain words. Every view says it from here, so that they all agree."""

from dataclasses import dataclass, replace
from typing import Literal

from autoimprove.journal.caveats import caveats
from autoimprove.journal.experiment import KEPT, STATUSES
from autoimprove.journal.front import front
from autoimprove.journal.movement import movements
from autoimprove.journal.state import RunState
from autoimprove.spec.reading import MODEL_JUDGED_METRIC
from autoimprove.stats.evidence import Gain
from autoimprove.text import count, dollars, duration, one_line, with_unit
from autoimprove.ui.arrival import Arrival

Tone = Literal["good", "bad", "caution", "plain"]

_STOP_REASONS = {
    "rounds": "it used all its rounds",
    "target": "it reached the target",
    "stale": "too many experiments in a row kept nothing",
    "budget": "its time ran out",
    "cost": "it reached the cost limit",
    "stuck": "the agent was stuck",
    "stopped": "it was asked to stop",
    "provider_failed": "the provider failed",
}


@dataclass(frozen=True)
class Figure:
    """A labelled figure, and the words that qualify it."""

    label: str
    figure: str
    detail: str = ""
    tone: Tone = "plain"

    @property
    def text(self) -> str:
        return f"{self.figure} ({self.detail})" if self.detail else self.figure


def scored(state: RunState) -> bool:
    return not state.judged and state.goal != "pass"


def basis(state: RunState) -> str:
    """What the verdicts rest on."""
    if state.self_reported:
        return "self-reported"
    if state.judged:
        return "model-judged"
    if MODEL_JUDGED_METRIC in state.baseline_metrics:
        return "model-judged marks"
    return "unverified" if state.one_shot and scored(state) else "measured"


def noun(state: RunState) -> str:
    return "iteration" if state.goal == "pass" else "experiment"


def status_name(status: str, state: RunState | None = None) -> str:
    if state and state.goal == "pass" and status in KEPT:
        return "passed" if status == "kept" else "still fails"
    return status.replace("_", " ")


def percent(value: float, *, signed: bool = False) -> str:
    """Enough digits that a small change never reads as none, nor a large one as all."""
    size, sign = abs(value), "+" if signed and value else ""
    if 0 < size < 0.1:
        return f"{value:{sign}.2g}%"
    return f"{value + 0.0:{sign}.{3 if 99.9 < size < 100 else 1 if size < 1000 else 0}f}%"


def amount(state: RunState, score: float | None) -> str:
    return with_unit(score, state.unit)


def gain_text(gain: Gain, state: RunState) -> str:
    interval = _interval(gain, state)
    return "" if gain.gain_pct is None else _direction(gain.gain_pct) + (interval and f" ({interval})")


def ends(gain: Gain) -> tuple[float | None, float | None]:
    """The scores before and after, with no more digits than a wide interval leaves meaning."""
    if gain.before is None or gain.after is None or (gain.high_pct or 0) - (gain.low_pct or 0) < 1:
        return gain.before, gain.after
    return float(f"{gain.before:.3g}"), float(f"{gain.after:.3g}")


def headline(state: RunState) -> Figure:
    """The one thing to know about the run. Only fresh runs earn the word "verified"."""
    if state.goal == "pass":
        return _passing(state)
    if not state.kept:
        figure = "Nothing kept" if state.stop_reason else "Nothing kept yet"
        source = "self-reported" if state.self_reported else "model-judged" if state.judged else ""
        start = f"baseline {amount(state, state.baseline_score)}" if state.baseline_score is not None else ""
        return Figure("Result", figure, "; ".join(filter(None, (source, start))))
    if state.verified and not state.verified.holds:
        detail = (
            doubt(state, state.verified)
            if scored(state)
            else f"model-judged; {doubt(state, state.verified, False)}"
        )
        return Figure("Verification", "Did not hold", detail, "bad")
    if state.judged:
        figure = f"{count(len(state.kept), 'change')} kept"
        return Figure("Model-judged", figure, "a model preferred each; nothing was measured", "caution")
    if state.verified and not (state.one_shot or state.self_reported):
        gain = measured(state, "Verified gain", state.verified)
        return gain if state.holds else replace(gain, tone="caution")  # No green above a failed holdout.
    return _unverified(state)


def holdout(state: RunState) -> Figure | None:
    if not state.holdout:
        return None
    if not state.holdout.holds:
        return Figure("Holdout", "Did not hold", doubt(state, state.holdout), "bad")
    return measured(state, "Holdout", state.holdout)


def alarm(state: RunState) -> str:
    """What to say loudly about a result that did not hold, or nothing."""
    if state.holds:
        return ""
    failed_holdout = state.holdout and not state.holdout.holds
    said = (
        "The gain did not carry over to the holdout, so it may be fitted to the benchmark."
        if failed_holdout
        else "Fresh runs at the end did not confirm what was kept."
    )
    if last := state.by_id.get(state.last_holding or 0):
        return f"{said} The last kept experiment that holds is #{last.id}, {one_line(last.title, 60)}."
    return f"{said} No kept experiment is known to hold."


def tally(state: RunState) -> Figure:
    parts = [
        f"{state.counts[status]} {status_name(status, state)}" for status in STATUSES if state.counts[status]
    ]
    return Figure(f"{noun(state).title()}s", str(len(state.experiments)), ", ".join(parts))


def cost(state: RunState) -> Figure:
    """A sum that misses some experiments is a lower bound, and says so."""
    unpriced = sum(each.cost_usd is None for each in state.experiments)
    if state.cost_usd is None or (unpriced and not state.cost_usd):
        return Figure("Cost", "unknown")
    if unpriced:
        detail = f"unknown for {count(unpriced, noun(state))}"
        return Figure("Cost", f"at least {dollars(state.cost_usd)}", detail)
    return Figure("Cost", dollars(state.cost_usd))


def running_time(state: RunState) -> Figure:
    return Figure("Time", duration(state.duration_s))


def flagged(state: RunState) -> list[Figure]:
    """Kept changes that a person should read before merging."""
    return [
        Figure(f"#{each.id}", one_line(each.title, 80), one_line("; ".join(each.flags), 300), "caution")
        for each in state.kept
        if each.flags
    ]


def caveat_rows(state: RunState) -> list[Figure]:
    return [Figure("Caveat", one_line(each.text, 900), tone="caution") for each in caveats(state)]


def moved_rows(state: RunState) -> list[Figure]:
    """Time, memory and each metric, from the baseline to the best."""
    return [
        Figure(
            one_line(each.name, 60),
            each.text,
            "" if each.change_pct is None else percent(each.change_pct, signed=True),
            "caution" if each.large else "plain",
        )
        for each in movements(state)
    ]


def front_rows(state: RunState) -> dict[int, str]:
    """By id, each member's values."""
    return {each: objective_values(state, each) for each in front(state)}


def objective_values(state: RunState, experiment_id: int) -> str:
    notations = state.setup.objective_notations if state.setup else {}
    values = state.by_id[experiment_id].objectives if experiment_id else state.baseline_objectives
    others = (
        f"{objective_name(name)} {with_unit(value, notations[name].unit if name in notations else None)}"
        for name, value in values.items()
    )
    return ", ".join(
        [f"score {amount(state, state.levels.get(experiment_id, state.baseline_score))}", *others]
    )


def objective_name(text: str) -> str:
    return one_line(text.rpartition(" ")[0].removeprefix("METRIC ").replace("{value}", "").strip(" :="), 40)


def applied(state: RunState, arrival: Arrival) -> Figure | None:
    if not arrival.ids:
        return None
    branch, kept = one_line(arrival.branch), len(state.kept)
    if len(arrival.ids) < kept:
        return Figure("Applied", f"{branch} has {len(arrival.ids)} of the {kept} kept changes")
    return Figure("Applied", f"{branch} has {'the kept change' if kept == 1 else 'every kept change'}")


def why_stopped(state: RunState) -> str:
    if not state.stop_reason:
        return ""
    passed = state.goal == "pass" and state.stop_reason == "target"
    reason = "the command passed" if passed else _STOP_REASONS.get(state.stop_reason, state.stop_reason)
    detail = one_line(state.stop_detail, 600)
    return f"{reason}: {detail}" if detail else reason


def method(state: RunState) -> str:
    """How the verdicts were reached."""
    if state.self_reported:
        return "Self-reported: the agent wrote these results itself, and no engine measured them."
    if state.goal == "pass":
        return "The command's exit status alone decided, and each iteration built on the one before."
    if state.judged:
        return "Model-judged: a separate model compared old and new, blind and in both orders."
    if state.one_shot:
        return "Unverified: one run decided each verdict, so noise can pass for a gain."
    if not state.noise:
        return ""
    if state.baseline_cases:
        return (
            f"Each candidate was compared with the best case by case. The changes were chosen on these "
            f"{len(state.baseline_cases)} cases, which flatters the gain on them; only a holdout does not."
        )
    if state.noise.exact and state.setup and "one_seed" in state.setup.caveats:
        return "The score repeats, but only because its seed is fixed."
    if state.noise.exact:
        return "The score repeats exactly, so any difference in it is real."
    spread, detectable = state.noise.spread_pct, state.noise.detectable_pct
    sentences = [
        "Each candidate ran against the best in pairs, "
        + ("both at once on one core." if state.pairing == "together" else "in random order."),
        "" if spread is None else f"One run varies by about {percent(spread)}.",
        "" if detectable is None else f"Gains under about {percent(detectable)} may have been missed.",
    ]
    return " ".join(filter(None, sentences))


def _passing(state: RunState) -> Figure:
    tries = f"after {count(len(state.experiments), 'iteration')}"
    tries += "; self-reported" if state.self_reported else ""
    if not state.stop_reason:
        return Figure("Result", "Not passing yet", tries)
    if state.stop_reason == "target" and state.holds:
        return Figure("Result", "Passed", tries, "good")
    return Figure("Result", "Did not pass", tries, "bad")


def measured(state: RunState, label: str, gain: Gain) -> Figure:
    parts = [
        _interval(gain, state),
        _move(state, *ends(gain), gain is state.holdout),
        one_line(gain.note, 300),
    ]
    parts += ["model-judged marks"] * (MODEL_JUDGED_METRIC in state.baseline_metrics)
    parts += ["on the cases that chose the changes"] * bool(
        state.baseline_cases and gain is not state.holdout
    )
    sure = gain.low_pct is None or gain.low_pct > 0
    figure = "Holds" if gain.gain_pct is None else _direction(gain.gain_pct)
    return Figure(label, figure, "; ".join(filter(None, parts)), "good" if sure else "caution")


def doubt(state: RunState, gain: Gain, figures: bool = True) -> str:
    parts = [one_line(gain.note, 300)]
    if figures:
        parts += ["" if gain.gain_pct is None else _direction(gain.gain_pct), _interval(gain, state)]
        parts += [_move(state, *ends(gain), gain is state.holdout)]
    return "; ".join(filter(None, parts)) or "not confirmed"


def _unverified(state: RunState) -> Figure:
    before, after = state.baseline_score, state.best_score
    if state.self_reported:
        label, why = "Self-reported", "the agent's own figures, which nothing has checked"
    elif state.one_shot:
        label, why = "Unverified gain", "one run decided each verdict"
    elif state.stop_reason:
        label, why = "Unverified gain", "the run ended without fresh runs"
    else:
        label, why = "Best so far", "not yet verified"
    move = _move(state, before, after)
    if not before or after is None:
        return Figure(label, move or amount(state, after), why, "caution")
    if state.paired:
        after, move = state.levels[state.kept[-1].id], "the kept gains combined"
    gain_pct = (after - before) / abs(before) * (100 if state.goal == "higher" else -100)
    return Figure(label, _direction(gain_pct), f"{move}; {why}", "caution")


def _direction(gain_pct: float) -> str:
    return f"{percent(abs(gain_pct))} {'better' if gain_pct > 0 else 'worse'}" if gain_pct else "No change"


def _interval(gain: Gain, state: RunState) -> str:
    if gain.low_pct is None or gain.high_pct is None:
        return ""
    if gain.low_pct == gain.high_pct:
        return "on one seed" if state.setup and "one_seed" in state.setup.caveats else "exact"
    return f"95% interval {percent(gain.low_pct)} to {percent(gain.high_pct)}"


def _move(state: RunState, before: float | None, after: float | None, of_holdout: bool = False) -> str:
    unit = state.setup.holdout.unit if of_holdout and state.setup else state.unit
    return "" if before is None or after is None else f"{with_unit(before, unit)} → {with_unit(after, unit)}"
