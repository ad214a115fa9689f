"""`CASE` lines decide: a paired test over the cases, with checks that the gain is not fitted to them."""

from dataclasses import replace

from autoimprove.journal.verdict import Verdict
from autoimprove.measure.job import Context
from autoimprove.objectives.case_jobs import CompareCases, Hidden
from autoimprove.objectives.pasting import MOST_EXAMPLES
from autoimprove.objectives.scored import Best, Scored
from autoimprove.stats.cases import FEWEST_TO_SPLIT, does_not_carry_over, gains_by_case
from autoimprove.text import some


class ByCases(Scored):
    def _needs_holdout(self, verdict: Verdict, patch: str) -> bool:
        return self._must_carry_over(verdict) or super()._needs_holdout(verdict, patch)

    def _must_carry_over(self, verdict: Verdict) -> bool:
        return verdict.status == "kept" and self._setup.holdout.cases >= FEWEST_TO_SPLIT

    def _confirm(
        self, verdict: Verdict, best: Best, candidate: str, hidden: Hidden, context: Context
    ) -> Verdict:
        """A reason gives no figure: whatever the agent learns of the hidden cases, it could fit too."""
        if not self._must_carry_over(verdict):
            return verdict
        shared = {name: value for name, value in best.cases.items() if name in verdict.case_values}
        visible = gains_by_case(shared, verdict.case_values, self._spec.check.goal) if shared else {"": 0.0}
        if (
            hidden.gains
            and sum(hidden.gains) > 0
            and not does_not_carry_over([*visible.values()], hidden.gains)
        ):
            return verdict
        # The hidden cases are few, so an honest change can miss them all. Joined with others, it may yet show.
        moves_none = hidden.gains is not None and not any(hidden.gains)
        return replace(
            verdict,
            status="discarded",
            reason="It gains on the visible cases, but not on hidden ones.",
            evidence="unclear",
            near_miss=moves_none,
            refuted=True,
        )

    def _compare(self, best: Best, candidate: str, context: Context) -> Verdict:
        quoted, cases = self._quotes.of(candidate), self._setup.cases
        assert cases
        if len(quoted) > MOST_EXAMPLES:
            reason = (
                f"it pastes in {len(quoted)} of the cases ({some(quoted)}), "
                f"where {MOST_EXAMPLES} may serve as examples"
            )
            return Verdict("rejected", reason)
        job = CompareCases(
            check=self._spec.check,
            setup=self._setup,
            reference=best.commit,
            candidate=candidate,
            criteria=best.criteria,
            known=best.cases if cases.steady or best.criteria.max_runs == 1 else None,
            quoted=quoted,
            may_test_last=self._may_test_last,
            answers=self._scrutiny.answers,
        )
        return self._runner.submit(job, context)
