"""The work behind one verdict on a score: paired samples until the keep rule has an answer."""

from dataclasses import dataclass, replace
from functools import partial

from autoimprove.journal.verdict import KEPT, Verdict
from autoimprove.measure.checkout_pair import fresh_seed
from autoimprove.measure.suite import compare_with_suite
from autoimprove.measure.together import NotComparable
from autoimprove.objectives.checks import CompareJob
from autoimprove.objectives.evaluator import Void
from autoimprove.objectives.false_gains.scrutiny import Scrutiny
from autoimprove.objectives.noise import jump_of_best
from autoimprove.objectives.sampling import Sampler
from autoimprove.stats.comparison import Comparison
from autoimprove.stats.criteria import KeepCriteria
from autoimprove.stats.estimators import same
from autoimprove.stats.scale import SLOW_S

# An exact score's best is run again beside a winner, beside a quick loser by this share, and after this many
# verdicts without it.
_SURPRISING_LOSS, _MOST_UNPAIRED = 0.1, 4


@dataclass(frozen=True, kw_only=True)
class Compare(CompareJob):
    # None for a comparison that can keep nothing by itself.
    scrutiny: Scrutiny | None = None

    @property
    def by_known_score(self) -> bool:
        """Whether the keep rule would take the reference's score from the record, and not sample it."""
        return self.criteria.noise.exact or self.criteria.max_runs == 1

    def _measure(self, sampler: Sampler) -> Verdict:
        sampler.checkouts.watch = self.scrutiny.answers.paths if self.scrutiny else ()
        comparison = self._compare(sampler)
        if self._has_record(sampler) and (jump := jump_of_best(self.criteria, comparison.pairs)):
            return Void("discarded", jump)
        sampler.check_limits(winner=comparison.status in KEPT)
        verdict = replace(
            sampler.verdict(),
            status=comparison.status,
            reason=comparison.reason,
            score=comparison.score,
            baseline_score=comparison.best_score,
            confidence=comparison.confidence,
            runs=comparison.runs,
            samples=comparison.pairs,
            near_miss=comparison.near_miss,
            evidence=comparison.evidence,
            pairing=sampler.method.pairing,
        )
        if self.scrutiny and verdict.evidence == "better":
            return self.scrutiny.applied(verdict, sampler, self.criteria)
        return verdict

    def _compare(self, sampler: Sampler) -> Comparison:
        criteria = self.criteria
        # The user may have changed anything in their checkout since the best's scores were taken.
        if sampler.checkouts.shared and self.by_known_score:
            return self._by_keep_rule(replace(criteria, best_score=sampler("best", fresh_seed())), sampler)
        if sampler.checkouts.shared:
            criteria = replace(criteria, best_runs=(), spread_degrees=0)
        comparison = self._by_keep_rule(criteria, sampler)
        if self._has_record(sampler) and self._best_is_due(comparison):
            return self._with_fresh_best(comparison, sampler)
        return comparison

    def _has_record(self, sampler: Sampler) -> bool:
        """Whether the reference's recorded score was taken as today's samples are, and on this machine."""
        as_calibrated = (sampler.method.pairing == "together") == bool(self.setup.sharing)
        return bool(
            self.scrutiny
            and as_calibrated
            and self.criteria.noise.pairs != 0
            and not sampler.checkouts.shared
        )

    def _by_keep_rule(self, criteria: KeepCriteria, sampler: Sampler) -> Comparison:
        compare = partial(compare_with_suite, sampler.checkouts, sampler)
        sharing, why = self.setup.sharing, "processes cannot be pinned here"
        if not sharing:
            return compare(criteria)
        criteria = replace(criteria, best_runs=(), spread_degrees=0)
        if sampler.method.pairing == "together":
            try:
                comparison = compare(criteria)
                sampler.method.confirm(won=comparison.status in KEPT or comparison.evidence == "better")
                return comparison
            except NotComparable as error:
                why = str(error)
                sampler.go_on_in_turn()
        # Noise that was measured on another machine is no evidence.
        noise = sharing.in_turn_noise if criteria.noise.pairs else replace(sharing.in_turn_noise, pairs=0)
        comparison = compare(replace(criteria, noise=noise, record=None))
        return replace(comparison, reason=f"{comparison.reason} Measured in turn, since {why}.")

    def _best_is_due(self, comparison: Comparison) -> bool:
        """A record of an exact score is only as good as the world outside the code is unchanged."""
        criteria = self.criteria
        on_record = criteria.noise.exact and all(pair.best is None for pair in comparison.pairs)
        if not on_record or criteria.max_runs == 1 or same(comparison.score, criteria.best_score):
            return False
        if comparison.status in KEPT or criteria.unpaired >= _MOST_UNPAIRED:
            return True
        loss = abs(comparison.score - criteria.best_score)
        return criteria.noise.run_s < SLOW_S / 10 and loss >= _SURPRISING_LOSS * abs(criteria.best_score)

    def _with_fresh_best(self, comparison: Comparison, sampler: Sampler) -> Comparison:
        """If it has left its record, a second run tells a jump from noise that calibration missed."""
        *earlier, last = comparison.pairs
        last = replace(last, best=sampler("best", last.seed))
        if same(last.best or 0.0, self.criteria.best_score):
            return replace(comparison, pairs=(*earlier, last))
        again = sampler.pair("best", fresh_seed())
        if not same(again.best or 0.0, last.best or 0.0):
            noisy = replace(self.criteria.noise, exact=False)
            return self._by_keep_rule(replace(self.criteria, noise=noisy), sampler)
        return replace(comparison, pairs=(last, again))
