"""Taking a candidate's scores, with the checks that every one of its samples must pass."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from autoimprove.journal.verdict import KEPT, Verdict
from autoimprove.measure.checkout_pair import CheckoutPair, fresh_seed
from autoimprove.measure.guards import check_guards
from autoimprove.measure.job import Context
from autoimprove.measure.method import method_for
from autoimprove.measure.recorder import Recorder
from autoimprove.measure.same import require_same
from autoimprove.measure.sample import (
    Failure,
    Sample,
    mean_cases,
    median_metrics,
    median_objectives,
    median_resources,
)
from autoimprove.measure.suite import benchmark_gains, require_no_loss
from autoimprove.objectives.evaluator import Void
from autoimprove.stats.evidence import Side

# The samples come before the tests where those take this long, and this many times as long as one sample.
_SLOW_SUITE_S, _FAR_SLOWER = 2.0, 5


class Sampler(Recorder):
    """Raises Failure at the first sample of the candidate that breaks a rule."""

    def __init__(
        self, checkouts: CheckoutPair, context: Context, *, zero_is_suspect: bool = False, run_s: float = 0.0
    ) -> None:
        super().__init__(method_for(checkouts, run_s))
        self.checkouts = checkouts
        self.last_seed: int | None = None
        self._run_s = run_s
        self._tested = False
        self._phase = context.phase
        self._zero_is_suspect = zero_is_suspect
        self._guards = () if checkouts.holdout else checkouts.check.guards

    def test(self, same_seeds: int = 1, *, afresh: bool = False, again: Sequence[int] = ()) -> None:
        """`build`, `test` and `same`. The seeds in `again` have shown a fault before, and are tried first."""
        self.checkouts.require_size()
        checkouts = self.checkouts
        self._phase("testing")
        for seed in again or (fresh_seed(),):
            checkouts.test("candidate", seed, afresh=afresh)
        changed = checkouts.commit("candidate") != checkouts.setup.base_commit
        if checkouts.check.same and changed and not checkouts.holdout:
            self._phase("comparing with the baseline")
            for repeated in (*again, *[None] * same_seeds):
                require_same(checkouts, repeated)
        self._tested = True

    def judge(self, compare: Callable[[], Verdict], *, may_test_last: bool) -> Verdict:
        """Test and `compare`, the cheaper first. A verdict that keeps the candidate has always had both."""
        cheaper = self.checkouts.test_s >= max(_SLOW_SUITE_S, _FAR_SLOWER * self._run_s)
        try:
            if may_test_last and cheaper:
                self.checkouts.require_size()
                self.checkouts.build("candidate", fresh_seed())
            else:
                self.test()
            verdict = self._unless_the_tests_fail(compare)
            if verdict.status in KEPT and not self._tested:
                self.test()
        except Failure as failure:
            return self.verdict(failure)
        if self._tested or isinstance(verdict, Void):
            return verdict
        return replace(verdict, reason=f"{verdict.reason} Its tests were not run.")

    def _unless_the_tests_fail(self, compare: Callable[[], Verdict]) -> Verdict:
        """Code that crashes the benchmark is broken, and the tests say better how."""
        try:
            return compare()
        except Failure as failure:
            timed_out = failure.completed and failure.completed.ended
            if failure.status == "error" and not (self._tested or timed_out):
                self.test()
            raise

    def go_on_in_turn(self) -> None:
        """Start again, with none of the samples so far."""
        self.method = method_for(self.checkouts, self._run_s, in_turn=True)
        self.samples, self.best_samples = [], []

    def take(self, side: Side, seed: int) -> Sample:
        self._starting(seed)
        sample = super().take(side, seed)
        if side == "candidate":
            self._check_sample(sample)
        return sample

    def take_pair(self, first: Side, seed: int) -> dict[Side, Sample]:
        self._starting(seed)
        samples = super().take_pair(first, seed)
        self._check_sample(samples["candidate"])
        return samples

    def check_limits(self, *, winner: bool) -> None:
        """Once the samples are complete: the guards, and `max-loss`."""
        self.check_noisy_guards()
        require_no_loss(self.checkouts, self, run_s=self._run_s, winner=winner)

    def check_noisy_guards(self) -> None:
        check_guards(self._guards, self.checkouts.setup, self.samples, complete=True)

    def verdict(self, failure: Failure | None = None) -> Verdict:
        """What the samples so far show. With no failure, the status is `kept`."""
        # Of the failures, only a guard's leaves a score that can be believed.
        believed = self.samples and (not failure or failure.status == "guard_failed")
        reading = self.samples[-1].score if believed else None
        return Verdict(
            failure.status if failure else "kept",
            failure.reason if failure else "",
            score=reading.value if reading else None,
            runs=len(self.samples),
            metrics=median_metrics(self.samples),
            benchmarks=benchmark_gains(self.checkouts, self) if believed else (),
            resources=median_resources(self.samples),
            output=failure.output if failure else "",
            run_output=self.samples[-1].output if self.samples else "",
            objectives=median_objectives(self.samples),
            case_values=mean_cases(self.samples) if self.checkouts.setup.cases else {},
        )

    def _starting(self, seed: int) -> None:
        self.last_seed = seed
        self._phase(f"measuring, run {len(self.samples) + 1}")

    def _check_sample(self, sample: Sample) -> None:
        self._check_score(sample)
        check_guards(self._guards, self.checkouts.setup, self.samples, complete=False)

    def _check_score(self, sample: Sample) -> None:
        if sample.score is None:
            return
        if self.checkouts.score_format.times == 1 < sample.score.matches:
            reason = f"the score was printed {sample.score.matches} times, but once by the unchanged code"
            raise Failure("rejected", reason)
        if sample.score.value == 0 and self._zero_is_suspect:
            reason = "the score dropped to exactly 0, as from a failing script; set `target: 0` if 0 is real"
            raise Failure("error", reason)
        if sample.score.printed == -1 and self.checkouts.setup.minus_one_is_suspect(self.checkouts.check):
            raise Failure("error", "the score dropped to exactly -1, as from a failing script")
