"""The jobs that every kind of goal builds on: whether a commit passes its tests and guards."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import partial

from autoimprove.journal.verdict import Fault, Verdict
from autoimprove.measure.checkout_pair import CheckoutPair, fresh_seed
from autoimprove.measure.job import Context, Job
from autoimprove.measure.same import SEEDS_TO_VERIFY
from autoimprove.measure.sample import Failure
from autoimprove.objectives.sampling import Sampler
from autoimprove.stats.criteria import KeepCriteria


class VerdictJob(Job[Verdict]):
    def failed(self, failure: Failure) -> Verdict:
        return Verdict(failure.status, failure.reason, output=failure.output)


@dataclass(frozen=True, kw_only=True)
class CompareJob(VerdictJob):
    """The tests, and a comparison with the reference."""

    criteria: KeepCriteria
    may_test_last: bool = False
    zero_is_suspect: bool = False

    def perform(self, checkouts: CheckoutPair, context: Context) -> Verdict:
        run_s = self.criteria.noise.run_s
        sampler = Sampler(checkouts, context, zero_is_suspect=self.zero_is_suspect, run_s=run_s)
        return sampler.judge(partial(self._measure, sampler), may_test_last=self.may_test_last)

    @abstractmethod
    def _measure(self, sampler: Sampler) -> Verdict:
        """Raises Failure."""


@dataclass(frozen=True, kw_only=True)
class CheckOnce(VerdictJob):
    """The status is `kept` if nothing failed. A candidate that is not its own reference is run for `max-loss` too."""

    run_s: float = 0.0
    # Whether to run the tests even if this tree has passed them before.
    afresh: bool = True

    def perform(self, checkouts: CheckoutPair, context: Context) -> Verdict:
        sampler = Sampler(checkouts, context, run_s=self.run_s)
        try:
            sampler.test(afresh=self.afresh)
            if self.check.run:
                sampler.take("candidate", fresh_seed())
            if self.reference == self.candidate:
                sampler.check_noisy_guards()
            else:
                sampler.check_limits(winner=True)
        except Failure as failure:
            return sampler.verdict(failure)
        return sampler.verdict()


@dataclass(frozen=True, kw_only=True)
class FindFault(Job[Fault | None]):
    """Only `build`, `test` and `same`."""

    # Seeds that have shown a fault before. They are tried beside fresh ones.
    seeds: tuple[int, ...] = ()
    afresh: bool = False

    def perform(self, checkouts: CheckoutPair, context: Context) -> None:
        Sampler(checkouts, context).test(SEEDS_TO_VERIFY, afresh=self.afresh, again=self.seeds)

    def failed(self, failure: Failure) -> Fault:
        return Fault(failure.reason, failure.seed)
