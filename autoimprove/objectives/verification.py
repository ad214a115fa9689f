"""Verifying a commit, or a whole run: the headline gain, and the holdout."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from autoimprove.journal.experiment import Experiment
from autoimprove.journal.setup import Setup
from autoimprove.journal.state import RunState
from autoimprove.journal.verdict import Fault, Verification
from autoimprove.measure.job import Context, Runner
from autoimprove.objectives.checks import FindFault
from autoimprove.objectives.false_gains.scrutiny import Scrutiny, scrutiny_for
from autoimprove.objectives.gain_job import Measured as Measured
from autoimprove.objectives.gain_job import MeasureGain, seeds_of_tests
from autoimprove.objectives.pasting import Quotes, quotes_for
from autoimprove.spec.model import Spec
from autoimprove.stats.evidence import Gain, Noise
from autoimprove.system.project import Project

MOST_HOLDOUT_TRIES = 8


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
            seeds=seeds_of_tests(faults),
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
        base, equal = state.base_commit, allows_equal(state)

        def holds(experiment: Experiment, progress: str) -> bool:
            assert experiment.commit
            self.context.notice(
                f"Trying the holdout on #{experiment.id}, which was kept earlier ({progress})."
            )
            return self.gain(base, experiment.commit, allow_equal=equal, holdout=True).holds

        found = Verification()
        if not state.baseline.one_shot:
            self.context.notice("Verifying the gain with fresh runs in clean checkouts.")
            measured = self.measure(base, state.best_commit, allow_equal=equal, afresh=True)
            found = Verification(
                verified=measured.gain,
                moved=measured.moved,
                benchmarks=measured.benchmarks,
                fault=measured.fault,
            )
        if found.fault or not self.spec.check.holdout:
            return found
        self.context.notice("Running the holdout.")
        holdout = self.gain(base, state.best_commit, allow_equal=equal, holdout=True)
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
