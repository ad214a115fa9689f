"""Fresh samples in clean checkouts: the headline gain, and the holdout."""

import random
from collections.abc import Callable, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

from autoimprove.journal.experiment import Experiment
from autoimprove.journal.setup import Setup
from autoimprove.journal.state import RunState
from autoimprove.journal.verdict import Fault, Verification
from autoimprove.measure.checkout_pair import CheckoutPair, fresh_seed
from autoimprove.measure.job import Context, Job, Runner
from autoimprove.measure.same import SEEDS_TO_VERIFY
from autoimprove.measure.sample import Failure, ReferenceFailure, Sample
from autoimprove.measure.suite import benchmark_gains
from autoimprove.measure.together import NotComparable
from autoimprove.objectives.case_jobs import gain_by_cases
from autoimprove.objectives.checks import FindFault
from autoimprove.objectives.false_gains.scrutiny import Scrutiny, scrutiny_for
from autoimprove.objectives.pasting import Quotes, quotes_for
from autoimprove.objectives.sampling import Sampler
from autoimprove.objectives.side_effects import beyond_noise, paired_figures
from autoimprove.spec.model import Metric, Spec
from autoimprove.stats.evidence import BenchmarkGain, Gain, Noise, Pair
from autoimprove.stats.gain import checked_in_turn, measure_gain, summarise
from autoimprove.system import clock
from autoimprove.system.project import Project

MOST_HOLDOUT_TRIES = 8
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
        sampler.test(SEEDS_TO_VERIFY, afresh=self.afresh, again=_seeds_of_tests(self.faults))
        try:
            with self.scrutiny.watching(sampler):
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
            return gain_by_cases(sampler, goal, self.quoted, set_aside=self.holdout, allow_equal=equal), [
                sampler
            ]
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


def _seeds_of_tests(faults: Sequence[Fault]) -> tuple[int, ...]:
    """Those under which `build`, `test` or `same` has failed."""
    return tuple(dict.fromkeys(each.seed for each in faults if each.seed is not None and not each.runs))


@dataclass(frozen=True)
class Verifier:
    project: Project
    runner: Runner
    spec: Spec
    setup: Setup
    noise: Noise | None
    context: Context = field(default_factory=Context)
    quotes: Quotes | None = None
    # What has failed in this run before. Every later check looks for it again.
    faults: tuple[Fault, ...] = ()
    spends: bool = False

    @cached_property
    def _scrutiny(self) -> Scrutiny:
        return scrutiny_for(self.project, self.spec, self.setup, self.noise, spends=self.spends)

    def fault(self, reference: str, candidate: str) -> Fault | None:
        """Of `build`, `test` and `same`, held against `reference`. That may be a commit which the run never saw."""
        return self._find_fault(reference, candidate, self.faults, afresh=False)

    def shows(self, fault: Fault, commit: str) -> Fault | None:
        """What the commit fails on, in the check that met that fault. It may be another of its own."""
        base = self.setup.base_commit
        if not fault.runs:
            return self._find_fault(base, commit, [fault], afresh=True)
        if commit == base and fault.status in ("rejected", "discarded"):
            return None  # Only a gain can be false.
        measured = replace(self, faults=(fault,)).measure(base, commit)
        # There, whichever side failed was the unchanged code.
        return fault if commit == base and measured.gain.note else measured.fault

    def _find_fault(self, base: str, commit: str, faults: Sequence[Fault], *, afresh: bool) -> Fault | None:
        job = FindFault(
            check=self.spec.check,
            setup=replace(self.setup, base_commit=base),
            reference=base,
            candidate=commit,
            seeds=_seeds_of_tests(faults),
            afresh=afresh,
        )
        return self.runner.submit(job, self.context)

    def gain(self, start: str, result: str, *, allow_equal: bool = False, holdout: bool = False) -> Gain:
        return self.measure(start, result, allow_equal=allow_equal, holdout=holdout).gain

    def measure(
        self,
        start: str,
        result: str,
        *,
        allow_equal: bool = False,
        holdout: bool = False,
        afresh: bool = False,
    ) -> Measured:
        """Test `result`, check its guards, and measure it against `start`.

        With `afresh`, the tests run even if this tree has passed them before.
        """
        job = MeasureGain(
            check=self.spec.check,
            setup=self.setup,
            reference=start,
            candidate=result,
            alone=bool(self.noise and not self.noise.exact),
            holdout=holdout,
            noise=self.noise,
            scrutiny=self._scrutiny,
            afresh=afresh,
            faults=() if holdout else self.faults,
            allow_equal=allow_equal,
            zero_is_suspect=self.setup.zero_is_suspect(self.spec, None),
            quoted=self.quotes.of(result) if self.quotes and not holdout else (),
        )
        stage = "holdout" if holdout else "verifying"
        return self.runner.submit(
            job, replace(self.context, phase=lambda step: self.context.phase(f"{stage}: {step}"))
        )

    def whole_run(self, state: RunState) -> Verification:
        def gain(commit: str | None, *, holdout: bool) -> Gain:
            assert commit
            return self.gain(state.base_commit, commit, allow_equal=allows_equal(state), holdout=holdout)

        def holds(experiment: Experiment, progress: str) -> bool:
            self.context.notice(
                f"Trying the holdout on #{experiment.id}, which was kept earlier ({progress})."
            )
            return gain(experiment.commit, holdout=True).holds

        found = Verification()
        if not state.baseline.one_shot:
            self.context.notice("Verifying the gain with fresh runs in clean checkouts.")
            measured = self.measure(
                state.base_commit, state.best_commit, allow_equal=allows_equal(state), afresh=True
            )
            found = Verification(
                verified=measured.gain,
                moved=measured.moved,
                benchmarks=measured.benchmarks,
                fault=measured.fault,
            )
        if found.fault or not self.spec.check.holdout:
            return found
        self.context.notice("Running the holdout.")
        holdout = gain(state.best_commit, holdout=True)
        return replace(
            found,
            holdout=holdout,
            last_holding=None if holdout.holds else last_holding(state.kept[:-1], holds),
        )


def verifier_of(project: Project, spec: Spec, state: RunState, runner: Runner, context: Context) -> Verifier:
    faults = tuple(filter(None, (*state.faults, state.verification.fault)))
    quotes, spends = quotes_for(project, spec, state), bool(state.baseline.run_usd)
    return Verifier(
        project, runner, spec, state.setup_for(spec), state.noise, context, quotes, faults, spends
    )


def allows_equal(state: RunState) -> bool:
    """A run that only kept equal changes claims no gain, so it need only show no loss."""
    return all(each.status != "kept" for each in state.kept)


def last_holding(kept: Sequence[Experiment], holds: Callable[[Experiment, str], bool]) -> int | None:
    """Bisect while too many are left to try one by one, then go back from the latest."""
    found, low, high = None, 0, len(kept)
    most = min(MOST_HOLDOUT_TRIES, len(kept))
    for tried in range(most):
        if low == high:
            break
        index = high - 1 if high - low <= most - tried else (low + high) // 2
        if holds(kept[index], f"try {tried + 1} of at most {most}"):
            found, low = kept[index].id, index + 1
        else:
            high = index
    return found
