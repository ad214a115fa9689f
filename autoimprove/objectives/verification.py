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
from autoimprove.measure.sample import Failure
from autoimprove.measure.suite import benchmark_gains
from autoimprove.measure.together import NotComparable
from autoimprove.objectives.case_jobs import gain_by_cases
from autoimprove.objectives.checks import FindFault, fault_of
from autoimprove.objectives.false_gains.rare_runs import RareRuns
from autoimprove.objectives.false_gains.scrutiny import Scrutiny, scrutiny_for
from autoimprove.objectives.pasting import Quotes, quotes_for
from autoimprove.objectives.sampling import Sampler
from autoimprove.objectives.side_effects import beyond_noise, paired_figures
from autoimprove.spec.model import Spec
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
    seeds: tuple[int, ...] = ()

    def perform(self, checkouts: CheckoutPair, context: Context) -> Measured:
        run_s = self.noise.run_s if self.noise else 0.0
        sampler = Sampler(checkouts, context, zero_is_suspect=self.zero_is_suspect, run_s=run_s)
        sampler.test(SEEDS_TO_VERIFY, afresh=self.afresh, again=self.seeds)
        fault = None
        with self.scrutiny.watching(sampler):
            gain, decisive = self._gain(sampler)
            try:
                decisive.check_limits(winner=True)
                self.scrutiny.answers.require_unread(sampler)
                if self.noise and not self.setup.cases and (gain.low_pct or 0.0) > 0:
                    self.scrutiny.require_real_speed(decisive, self.noise, gain.before, gain.after)
            except Failure as failure:
                if failure.completed:
                    raise
                gain = replace(gain, holds=False, note=failure.reason)
                if failure.status == "rejected" and not self.holdout:
                    fault = Fault(failure.reason, false_gain=True)
        pairs = sampler.sample_pairs()
        objectives = {
            each.text: summarise(
                each.goal,
                [
                    Pair(0, old.objectives[each.text].value, new.objectives[each.text].value)
                    for old, new in pairs
                ],
                allow_equal=False,
            )
            for each in (() if self.holdout else self.check.also)
        }
        figures = [(paired_figures(old), paired_figures(new)) for old, new in pairs]
        return Measured(gain, beyond_noise(figures), objectives, benchmark_gains(checkouts, decisive), fault)

    def _gain(self, sampler: Sampler) -> tuple[Gain, Sampler]:
        """With the samples that it rests on. Those left in `sampler` were taken in turn."""
        goal, equal = self.check.goal, self.allow_equal
        if self.setup.cases and (self.setup.holdout.cases or not self.holdout):
            gain = gain_by_cases(sampler, goal, self.quoted, set_aside=self.holdout, allow_equal=equal)
            return gain, sampler
        if self.noise:
            return self._gain_in_score(sampler, self.noise)
        if self.check.run:
            sampler.take("candidate", fresh_seed())
        return Gain(None, None, None, holds=True), sampler

    def _gain_in_score(self, sampler: Sampler, noise: Noise) -> tuple[Gain, Sampler]:
        measure = partial(
            measure_gain,
            sampler,
            goal=self.check.goal,
            noise=noise,
            rng=random.SystemRandom(),
            allow_equal=self.allow_equal,
            clock=clock.now,
        )
        together, first = None, sampler
        if sampler.method.pairing == "together":
            with suppress(NotComparable):
                shared = measure()
                sampler.method.confirm(won=shared.holds)
                together, first = shared, copy(sampler)
            sampler.go_on_in_turn()
        gain = checked_in_turn(together, measure(most_pairs=_PAIRS_IN_TURN)) if together else measure()
        decisive = first if gain is together else sampler
        for each in dict.fromkeys([first, sampler]) if gain.holds else ():
            if rare := self.scrutiny.rare_bad_runs(each, noise):
                return self._gain_in_the_mean(rare), decisive
        return gain, decisive

    def _gain_in_the_mean(self, rare: RareRuns) -> Gain:
        if rare.gain.holds or (self.allow_equal and (rare.gain.gain_pct or 0.0) >= 0):
            return replace(rare.gain, holds=True)
        return replace(rare.gain, note=f"{rare.text}, so the mean is no better")

    def failed(self, failure: Failure) -> Measured:
        # A reason can quote output, and an agent may read the journal.
        note = f"the holdout ended as {failure.status}" if self.holdout else failure.reason
        fault = fault_of(failure) if failure.status == "test_failed" and not self.holdout else None
        return Measured(Gain(None, None, None, holds=False, note=note), fault=fault)


@dataclass(frozen=True)
class Verifier:
    project: Project
    runner: Runner
    spec: Spec
    setup: Setup
    noise: Noise | None
    context: Context = field(default_factory=Context)
    quotes: Quotes | None = None
    # Those under which `same` has failed before. Every later check tries them again.
    seeds: tuple[int, ...] = ()
    spends: bool = False

    @cached_property
    def _scrutiny(self) -> Scrutiny:
        return scrutiny_for(self.project, self.spec, self.setup, self.noise, spends=self.spends)

    def fault(self, reference: str, candidate: str) -> Fault | None:
        """Of `build`, `test` and `same`, held against `reference`. That may be a commit which the run never saw."""
        setup = replace(self.setup, base_commit=reference)
        job = FindFault(
            check=self.spec.check, setup=setup, reference=reference, candidate=candidate, seeds=self.seeds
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
            seeds=self.seeds,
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
    faults = filter(None, (*state.faults, state.verification.fault))
    seeds = tuple(dict.fromkeys(each.seed for each in faults if each.seed is not None))
    quotes, spends = quotes_for(project, spec, state), bool(state.baseline.run_usd)
    return Verifier(project, runner, spec, state.setup_for(spec), state.noise, context, quotes, seeds, spends)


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
