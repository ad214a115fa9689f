"""Verifying any commit against a run's first, as `autoimprove verify` does."""

from dataclasses import dataclass, field, replace

from autoimprove.dialog import Reporter
from autoimprove.engine import rechecks
from autoimprove.errors import UsageError
from autoimprove.journal.state import RunState
from autoimprove.journal.verdict import Fault, Recheck
from autoimprove.measure.local_runner import LocalRunner
from autoimprove.objectives.choose import objective_for
from autoimprove.objectives.front import front
from autoimprove.objectives.verification import Measured, Verifier, allows_equal, verifier_of
from autoimprove.readiness.plan import Options, Preparer
from autoimprove.readiness.waiting import context_for
from autoimprove.spec.model import Spec
from autoimprove.spec.parser import load_spec
from autoimprove.stats.evidence import BenchmarkGain, Gain
from autoimprove.system.project import Project
from autoimprove.text import some, with_unit


@dataclass(frozen=True)
class Verified:
    commit: str
    base_commit: str
    verified: Gain
    holdout: Gain | None
    # By the text of each `also`.
    objectives: dict[str, Gain] = field(default_factory=dict)
    # A member of the front may trade some of the score for a gain in another objective.
    trades: bool = False
    # False if it changes how it is scored, so that nothing was measured.
    comparable: bool = True
    benchmarks: tuple[BenchmarkGain, ...] = ()
    unit: str | None = None
    holdout_unit: str | None = None
    fault: Fault | None = None

    @property
    def holds(self) -> bool:
        if self.trades and not self.verified.note and any(each.holds for each in self.objectives.values()):
            return not (self.holdout and self.holdout.note)
        return self.verified.holds and (not self.holdout or self.holdout.holds)

    @property
    def failure(self) -> str:
        """Why it does not hold, or nothing if it does."""
        if self.holds:
            return ""
        if self.holdout and not self.holdout.holds:
            return f"the holdout gave: {_describe(self.holdout, self.holdout_unit)}"
        return _describe(self.verified, self.unit)


def verifier_for(project: Project, spec: Spec, state: RunState, reporter: Reporter) -> Verifier:
    return verifier_of(project, spec, state, LocalRunner(project), context_for(reporter))


def verify(project: Project, spec: Spec, state: RunState, ref: str, reporter: Reporter) -> Verified:
    """What is found of one of the run's own commits is recorded. The caller does not hold the project's lock."""
    commit = _commit(project, _named(state, ref))
    verifier = verifier_for(project, spec, state, reporter)
    found = _verify(verifier, commit, reporter, claims_no_gain=allows_equal(state))
    member = state.id_by_commit.get(commit)
    found = replace(found, trades=commit != state.best_commit and member in front(state))
    if member and not state.self_reported:
        recheck = Recheck(
            commit,
            "verify",
            found.failure,
            verified=found.verified,
            holdout=found.holdout,
            benchmarks=found.benchmarks,
            fault=found.fault,
        )
        rechecks.post(project, recheck)
    return found


def verify_without_a_run(preparer: Preparer, ref: str, *, any_change: bool = False) -> Verified:
    """Against the commit at which `ref` left HEAD, which has to go through readiness first.

    `any_change` is for a person's own pull request, which may edit the tests and change behaviour.
    """
    project = preparer.project
    commit, head = _commit(project, ref), project.repo.head()
    objective_for(load_spec(preparer.spec_path).check).require("verify")
    with project.store.lock():
        plan = preparer.plan(Options(), project.repo.maybe("merge-base", head, commit) or head)
    spec, noise = plan.spec, plan.baseline.noise
    if any_change:
        test = spec.check.test if plan.setup.test_builds else None
        spec = replace(spec, check=replace(spec.check, test=test, test_files=(), same=None))
    context = context_for(preparer.reporter)
    verifier = Verifier(project, LocalRunner(project), spec, plan.setup, noise, context)
    return _verify(verifier, commit, preparer.reporter, claims_no_gain=True)


def _named(state: RunState, ref: str) -> str:
    """An experiment's commit, if `ref` is the id of one."""
    digits = ref.removeprefix("#")
    named = state.by_id.get(int(digits)) if digits.isdecimal() and len(digits) < 7 else None
    if not (named and named.commit):
        return ref
    if state.earlier_epochs and (named.conflicted or named.commit not in state.id_by_commit):
        raise UsageError(
            f"Experiment {named.id} was made on an earlier base, so it cannot be compared with today's.",
            f"If it was dropped, `autoimprove retry {named.id}` judges it on today's best.",
        )
    return named.commit


def _verify(verifier: Verifier, commit: str, reporter: Reporter, *, claims_no_gain: bool) -> Verified:
    check, base = verifier.spec.check, verifier.setup.base_commit
    allow_equal = (check.keep_if_equal and claims_no_gain) or not verifier.project.repo.changes(base, commit)
    reporter.say(f"Verifying {commit[:7]} against {base[:7]}, in clean checkouts.")
    refused = _changed_checks(verifier, commit, reporter)
    measured = (
        Measured(refused) if refused else verifier.measure(base, commit, allow_equal=allow_equal, afresh=True)
    )
    verified = measured.gain
    reporter.step("Verified", verified.holds, _describe(verified, verifier.setup.score.unit))
    for name, gain in measured.objectives.items():
        reporter.step("Also", gain.holds, f"{name}: {_describe(gain, None)}")
    holdout = None
    if check.holdout and verifier.noise and not verified.note:
        holdout = verifier.gain(base, commit, allow_equal=allow_equal, holdout=True)
        reporter.step("Holdout", holdout.holds, _describe(holdout, verifier.setup.holdout.unit))
    return Verified(
        commit,
        base,
        verified,
        holdout,
        measured.objectives,
        benchmarks=measured.benchmarks,
        unit=verifier.setup.score.unit,
        holdout_unit=verifier.setup.holdout.unit,
        fault=measured.fault,
        comparable=not refused,
    )


def _commit(project: Project, ref: str) -> str:
    if commit := project.repo.resolve(ref):
        return commit
    raise UsageError(f"{ref} is not a commit in this repository.", "Name a branch, a tag or a commit.")


def _changed_checks(verifier: Verifier, commit: str, reporter: Reporter) -> Gain | None:
    """A commit that alters how it is scored cannot be compared. New tests beside the old ones are harmless."""
    project, setup = verifier.project, verifier.setup
    scope = setup.scope(project, verifier.spec)
    changed = [project.from_root(change.path) for change in project.repo.changes(setup.base_commit, commit)]
    protected = set(scope.protected_files) - {setup.spec_path}
    if altered := [path for path in changed if path in protected or scope.is_holdout(path)]:
        return Gain(None, None, None, holds=False, note=f"it changes the checks themselves: {some(altered)}")
    if outside := [path for path in changed if scope.refusal(path)]:
        reporter.warn(f"It also changes files outside the scope: {some(outside)}.")
    return None


def _describe(gain: Gain, unit: str | None) -> str:
    if gain.note or gain.before is None:
        return gain.note or "tests and guards pass; there is no score to measure"
    change = f"{with_unit(gain.before, unit)} -> {with_unit(gain.after, unit)}"
    if gain.gain_pct is None:
        return change
    return (
        f"{change}, a gain of {gain.gain_pct:.1f}% (95% interval {gain.low_pct:.1f}% to {gain.high_pct:.1f}%)"
    )
