"""`CASE` lines decide: a paired test over the cases, with checks that the gain is not fitted to them."""

from dataclasses import replace

from autoimprove.measure.job import Context
from autoimprove.objectives.case_jobs import CompareCases, HiddenGains
from autoimprove.objectives.evaluator import Verdict
from autoimprove.objectives.pasting import MOST_EXAMPLES
from autoimprove.objectives.scored import Best, Scored
from autoimprove.stats.cases import FEWEST_TO_SPLIT, does_not_carry_over, gains_by_case
from autoimprove.text import some


class ByCases(Scored):
    def evaluate(self, reference: str, candidate: str, context: Context) -> Verdict:
        best = self._best(reference)
        verdict = self._with_seed_check(self._compare(best, candidate, context), reference, candidate)
        if verdict.status != "kept" or self._setup.holdout.cases < FEWEST_TO_SPLIT:
            return verdict
        context.phase("trying hidden cases")
        job = HiddenGains(check=self._spec.check, setup=self._setup, reference=reference, candidate=candidate)
        hidden = self._runner.submit(job, replace(context, phase=lambda phase: None))
        shared = {name: value for name, value in best.cases.items() if name in verdict.case_values}
        visible = (
            list(gains_by_case(shared, verdict.case_values, self._spec.check.goal).values())
            if shared
            else [0.0]
        )
        if hidden is None or does_not_carry_over(visible, hidden):
            # No figure: whatever the agent learns of the hidden cases, it could fit too.
            return replace(
                verdict, status="discarded", reason="It gains on the visible cases, but not on hidden ones."
            )
        return verdict

    def _compare(self, best: Best, candidate: str, context: Context) -> Verdict:
        quoted, cases = self._quotes.of(candidate), self._setup.cases
        assert cases
        if len(quoted) > MOST_EXAMPLES:
            reason = (
                f"it pastes in {len(quoted)} of the cases ({some(quoted)}), "
                f"where {MOST_EXAMPLES} may serve as examples"
            )
            return Verdict("rejected", reason)
        criteria = replace(best.criteria, max_runs=context.most_runs or best.criteria.max_runs)
        job = CompareCases(
            check=self._spec.check,
            setup=self._setup,
            reference=best.commit,
            candidate=candidate,
            criteria=criteria,
            known=best.cases if cases.steady or criteria.max_runs == 1 else None,
            quoted=quoted,
        )
        return self._runner.submit(job, context)
