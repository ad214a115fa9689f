"""The work behind one verification: fresh samples in clean checkouts, and all the checks of a winner."""

import random
from collections.abc import Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field, replace
from functools import partial

from autoimprove.journal.verdict import Fault
from autoimprove.measure.checkout_pair import CheckoutPair, fresh_seed
from autoimprove.measure.job import Context, Job
from autoimprove.measure.same import SEEDS_TO_VERIFY
from autoimprove.measure.sample import Failure, ReferenceFailure, Sample
from autoimprove.measure.suite import benchmark_gains
from autoimprove.measure.together import NotComparable
from autoimprove.objectives.case_jobs import gain_by_cases
from autoimprove.objectives.false_gains.scrutiny import Scrutiny
from autoimprove.objectives.sampling import Sampler
from autoimprove.objectives.side_effects import beyond_noise, paired_figures
from autoimprove.spec.model import Metric
from autoimprove.stats.evidence import BenchmarkGain, Gain, Noise, Pair
from autoimprove.stats.gain import checked_in_turn, measure_gain, summarise
from autoimprove.system import clock

# After measuring together, this many pairs in turn check the gain's size.
_PAIRS_IN_TURN = 20


@dataclass(frozen=True)
class Measured:
    gain: Gain
    # Time, memory and each metric, as [before, after].
    moved: dict[str, list[float]] = field(default_factory=dict)
    # By the text of each `also`.
    objectives: dict[str, Gain] = field(default_factory=dict)
    benchmarks: tuple[BenchmarkGain, ...] = ()
    fault: Fault | None = None


@dataclass(frozen=True, kw_only=True)
class MeasureGain(Job[Measured]):
    clean = True

    # None where there is no score, and only tests and guards can be verified.
    noise: Noise | None
    allow_equal: bool
    zero_is_suspect: bool
    scrutiny: Scrutiny
    quoted: tuple[str, ...] = ()
    afresh: bool = False
    # What has failed before. It gets the same chance to show again.
    faults: tuple[Fault, ...] = ()

    def perform(self, checkouts: CheckoutPair, context: Context) -> Measured:
        run_s = self.noise.run_s if self.noise else 0.0
        sampler = Sampler(checkouts, context, zero_is_suspect=self.zero_is_suspect, run_s=run_s)
        checkouts.watch = self.scrutiny.answers.paths
        sampler.test(SEEDS_TO_VERIFY, afresh=self.afresh, again=seeds_of_tests(self.faults))
        try:
            return self._measure(sampler)
        except Failure as failure:
            fault = Fault(
                failure.reason, sampler.last_seed, runs=len(sampler.samples) + 1, status=failure.status
            )
            return self._ended_by(failure, fault)

    def _measure(self, sampler: Sampler) -> Measured:
        gain, samplers = self._gain(sampler)
        for each in samplers:
            self._repeat_what_failed(each)
        gain, fault = self._with_rare_runs(gain, samplers)
        decisive = samplers[0]
        try:
            decisive.check_limits(winner=True)
            self.scrutiny.answers.require_unread(sampler)
            if self.noise and not self.setup.cases and (gain.low_pct or 0.0) > 0:
                self.scrutiny.require_real_speed(decisive, self.noise, gain.before, gain.after)
        except Failure as failure:
            if failure.completed:
                raise
            gain = replace(gain, holds=False, note=failure.reason)
            fault = Fault(failure.reason, runs=len(decisive.samples), status=failure.status)
        pairs = sampler.sample_pairs()
        figures = [(paired_figures(old), paired_figures(new)) for old, new in pairs]
        return Measured(
            gain,
            beyond_noise(figures),
            {} if self.holdout else {each.text: _objective_gain(each, pairs) for each in self.check.also},
            benchmark_gains(sampler.checkouts, decisive),
            None if self.holdout else fault,
        )

    def _gain(self, sampler: Sampler) -> tuple[Gain, list[Sampler]]:
        """With all the samples, first those that it rests on. Those left in `sampler` were taken in turn."""
        goal, equal = self.check.goal, self.allow_equal
        if self._by_cases:
            gain = gain_by_cases(sampler, goal, self.quoted, set_aside=self.holdout, allow_equal=equal)
            return gain, [sampler]
        if self.noise:
            return self._gain_in_score(sampler, self.noise)
        if self.check.run:
            sampler.take("candidate", fresh_seed())
        return Gain(None, None, None, holds=True), [sampler]

    @property
    def _by_cases(self) -> bool:
        return bool(self.setup.cases and (self.setup.holdout.cases or not self.holdout))

    def _gain_in_score(self, sampler: Sampler, noise: Noise) -> tuple[Gain, list[Sampler]]:
        measure = partial(
            measure_gain,
            sampler,
            goal=self.check.goal,
            noise=noise,
            rng=random.SystemRandom(),
            allow_equal=self.allow_equal,
            clock=clock.now,
        )
        together = None
        if sampler.method.pairing == "together":
            with suppress(NotComparable):
                shared = measure()
                sampler.method.confirm(won=shared.holds)
                together = copy(sampler)
            sampler.go_on_in_turn()
        if not together:
            return measure(), [sampler]
        gain = checked_in_turn(shared, measure(most_pairs=_PAIRS_IN_TURN))
        return gain, [together, sampler] if gain is shared else [sampler, together]

    def _repeat_what_failed(self, sampler: Sampler) -> None:
        """With its seed, and in as many runs. These pairs can disprove the gain, but are no part of its figure."""
        with suppress(NotComparable):
            for fault in (each for each in self.faults if each.runs):
                # The reference goes first, so an input that it cannot take is not held against the candidate.
                if fault.seed is not None:
                    sampler.take_pair("best", fault.seed)
                while len(sampler.samples) < fault.runs:
                    sampler.take_pair(random.choice(("best", "candidate")), fresh_seed())

    def _with_rare_runs(self, gain: Gain, samplers: list[Sampler]) -> tuple[Gain, Fault | None]:
        """Where the candidate has bad runs of its own, the mean decides."""
        if not (gain.holds and self.noise) or self._by_cases:
            return gain, None
        found = (self.scrutiny.rare_bad_runs(each, self.noise) for each in samplers)
        if not (rare := next(filter(None, found), None)):
            return gain, None
        if rare.gain.holds or (self.allow_equal and (rare.gain.gain_pct or 0.0) >= 0):
            return replace(rare.gain, holds=True), None
        note = f"{rare.text}, so the mean is no better"
        return replace(rare.gain, note=note), Fault(note, rare.seed, runs=rare.gain.pairs, status="discarded")

    def failed(self, failure: Failure) -> Measured:
        """Before any sample, an `error` is of the baseline or of `setup`."""
        fault = Fault(failure.reason, failure.seed, status=failure.status)
        return self._ended_by(failure, None if failure.status == "error" else fault)

    def _ended_by(self, failure: Failure, fault: Fault | None) -> Measured:
        # A reason can quote output, and an agent may read the journal.
        note = f"the holdout ended as {failure.status}" if self.holdout else failure.reason
        no_change_to_blame = self.holdout or isinstance(failure, ReferenceFailure)
        return Measured(
            Gain(None, None, None, holds=False, note=note), fault=None if no_change_to_blame else fault
        )


def _objective_gain(objective: Metric, pairs: Sequence[tuple[Sample, Sample]]) -> Gain:
    name = objective.text
    values = [Pair(0, old.objectives[name].value, new.objectives[name].value) for old, new in pairs]
    return summarise(objective.goal, values, allow_equal=False)


def seeds_of_tests(faults: Sequence[Fault]) -> tuple[int, ...]:
    """Those under which `build`, `test` or `same` has failed."""
    return tuple(dict.fromkeys(each.seed for each in faults if each.seed is not None and not each.runs))
