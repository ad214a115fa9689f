"""A number decides."""

from dataclasses import replace
from typing import TYPE_CHECKING

from autoimprove.journal.state import RunState
from autoimprove.objectives.figures import Figure, amount, direction, doubt, joined, measured, move, percent
from autoimprove.objectives.objective import Objective, nothing_kept
from autoimprove.objectives.standing import Standing
from autoimprove.objectives.summary import Doubt
from autoimprove.spec.goal import Stop
from autoimprove.spec.reading import MODEL_JUDGED_METRIC
from autoimprove.stats.evidence import Gain
from autoimprove.text import number

if TYPE_CHECKING:
    from autoimprove.measure.job import Runner
    from autoimprove.objectives.evaluator import Ask, Evaluator
    from autoimprove.spec.model import Check, Spec
    from autoimprove.system.project import Project

# For each doubt that readiness can find.
_REMEDIES = {
    "scorer_in_scope": "Compute the score in a script outside the scope; `autoimprove eval-init` writes one.",
    "one_seed": "Take the seed from AUTOIMPROVE_SEED.",
}
# How the headline names each doubt.
_IN_SHORT = {
    "unfinished": "not yet verified",
    "not_measured": "the run ended without fresh runs",
    "one_run": "one run decided each verdict",
    "scorer_in_scope": "the scope computes its own score",
    "one_seed": "the seed is fixed",
    "seen_cases": "there is no holdout",
}


class Score(Objective):
    scored = True

    def evaluator(
        self, project: "Project", spec: "Spec", state: RunState, runner: "Runner", ask_judge: "Ask"
    ) -> "Evaluator":
        from autoimprove.objectives.scored import Scored

        return Scored(project, spec, state, runner)

    def reached(self, state: RunState, rules: Stop) -> bool:
        if rules.target is None or (best := state.best_level) is None:
            return False
        return best <= rules.target if state.goal == "lower" else best >= rules.target

    def aim(self, check: "Check") -> str:
        return (
            f"The goal is a {check.goal} score. "
            "An engine will test and measure your change, and keep it only if the gain is real."
        )

    def rules(self, check: "Check", state: RunState) -> list[str]:
        read = f", read with `{check.score}`" if check.score else ""
        return [f"Score: `{check.run}`{read}"]

    def progress(self, state: RunState) -> list[str]:
        return [f"Best so far: {number(state.best_score)} (it began at {number(state.baseline_score)})"]

    def basis(self, state: RunState) -> str:
        if MODEL_JUDGED_METRIC in state.baseline.metrics:
            return "model-judged marks"
        return "unverified" if state.baseline.one_shot else "measured"

    def method(self, state: RunState) -> str:
        if state.baseline.one_shot:
            return "Unverified: one run decided each verdict, so noise can pass for a gain."
        if not state.noise:
            return ""
        if state.noise.exact and state.setup and "one_seed" in state.setup.caveats:
            return "The score repeats, but only because its seed is fixed."
        if state.noise.exact:
            return "The score repeats exactly, so any difference in it is real."
        spread, detectable = state.noise.spread_pct, state.noise.detectable_pct
        order = "both at once on one core" if state.pairing == "together" else "in random order"
        sentences = [
            f"Each candidate ran against the best in pairs, {order}.",
            "" if spread is None else f"One run varies by about {percent(spread)}.",
            "" if detectable is None else f"Gains under about {percent(detectable)} may have been missed.",
        ]
        return " ".join(filter(None, sentences))

    def _doubts(self, state: RunState, standing: Standing) -> list[Doubt]:
        noted = state.setup.caveats if state.setup else {}
        found = [Doubt(kind, noted[kind], remedy) for kind, remedy in _REMEDIES.items() if kind in noted]
        if state.baseline.one_shot and not standing.found.verified:
            reason = "One run decided each verdict, so the result is unverified."
            found.append(Doubt("one_run", reason, "Measure it with fresh runs: autoimprove verify"))
        return found

    def _unfinished(self, state: RunState, standing: Standing) -> list[Doubt]:
        if standing.found.verified or state.baseline.one_shot:
            return []
        if state.stop_reason:
            return [Doubt("not_measured", "The run ended without fresh runs.", "Run `autoimprove verify`.")]
        reason = "The run has not finished, so the result has not been verified."
        return [Doubt("unfinished", reason, "It is verified when the run ends.")]

    def _figures(
        self, state: RunState, standing: Standing, doubts: list[Doubt]
    ) -> tuple[Figure, Figure | None]:
        """Only fresh runs, with no doubt left open, earn the word "verified"."""
        if not state.kept:
            start = "" if state.baseline_score is None else f"baseline {amount(state, state.baseline_score)}"
            return nothing_kept(state, start), None
        verified, holdout = standing.found.verified, standing.found.holdout
        why = joined(*(_IN_SHORT[each.kind] for each in doubts))
        unseen = self._of_holdout(state, holdout) if holdout else None
        if not verified:
            label = "Unverified gain" if state.stop_reason or state.baseline.one_shot else "Best so far"
            so_far = self._so_far(state, label, why)
            return (unseen, so_far) if unseen and standing.headline == "holdout" else (so_far, unseen)
        if not verified.holds:
            return Figure("Verification", "Did not hold", doubt(state, verified), "bad"), unseen
        lead, beside = measured(state, "Benchmark", verified, *self._remarks(state, seen=True)), unseen
        if unseen and standing.headline == "holdout":
            beside = replace(lead, tone="caution")
            if standing.failure:
                return unseen, beside
            lead = replace(unseen, detail=joined("on the holdout", unseen.detail))
        if doubts:
            return Figure("Unverified gain", lead.figure, joined(lead.detail, why), "caution"), beside
        return replace(lead, label="Verified gain"), beside

    def _of_holdout(self, state: RunState, gain: Gain) -> Figure:
        if not gain.holds:
            return Figure("Holdout", "Did not hold", doubt(state, gain, of_holdout=True), "bad")
        return measured(state, "Holdout", gain, *self._remarks(state, seen=False), of_holdout=True)

    def _remarks(self, state: RunState, *, seen: bool) -> list[str]:
        """What qualifies a gain on the benchmark that the agent has `seen`, or on the holdout."""
        return ["model-judged marks"] if MODEL_JUDGED_METRIC in state.baseline.metrics else []

    def _so_far(self, state: RunState, label: str, why: str) -> Figure:
        """From the runs that chose the changes."""
        before, after = state.baseline_score, state.best_score
        ends = move(before, after, state.unit)
        if not before or after is None:
            return Figure(label, ends or amount(state, after), why, "caution")
        if state.paired:
            after, ends = state.levels[state.kept[-1].id], "the kept gains combined"
        gain_pct = (after - before) / abs(before) * (100 if state.goal == "higher" else -100)
        return Figure(label, direction(gain_pct), joined(ends, why), "caution")
