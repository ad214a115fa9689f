"""Verifying any commit against a run's first, as `autoimprove verify` does."""

from dataclasses import dataclass, field, replace

from autoimprove.dialog import Dialog
from autoimprove.errors import UsageError
from autoimprove.journal.front import front
from autoimprove.journal.state import RunState
from autoimprove.measure.local_runner import LocalRunner
from autoimprove.objectives.pasting import quotes_for
from autoimprove.objectives.verification import Measured, Verifier, allows_equal
from autoimprove.readiness.baseline_step import establish_baseline
from autoimprove.readiness.readiness import check_commands
from autoimprove.readiness.waiting import context_for
from autoimprove.spec.model import Spec
from autoimprove.spec.parser import load_spec
from autoimprove.stats.evidence import Gain
from autoimprove.system.project import Project
from autoimprove.text import some, with_unit
from autoimprove.wizard.guide import Guide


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

    @property
    def holds(self) -> bool:
        if self.trades and not self.verified.note and any(each.holds for each in self.objectives.values()):
            return not (self.holdout and self.holdout.note)
        return self.verified.holds and (not self.holdout or self.holdout.holds)


def verifier_for(project: Project, spec: Spec, state: RunState, dialog: Dialog) -> Verifier:
    return Verifier(
        project,
        LocalRunner(project),
        spec,
        state.setup_for(spec),
        state.noise,
        context_for(dialog),
        quotes_for(project, spec, state),
    )


def verify(project: Project, spec: Spec, state: RunState, ref: str, dialog: Dialog) -> Verified:
    verifier = verifier_for(project, spec, state, dialog)
    named = (
        state.by_id.get(int(digits))
        if (digits := ref.removeprefix("#")).isdecimal() and len(digits) < 7
        else None
    )
    commit = _commit(project, named.commit if named and named.commit else ref)
    found = _verify(verifier, commit, dialog, claims_no_gain=allows_equal(state))
    return replace(
        found, trades=commit != state.best_commit and state.id_by_commit.get(commit) in front(state)
    )


def verify_without_a_run(guide: Guide, ref: str) -> Verified:
    """Against the commit at which `ref` left HEAD, which has to go through readiness first."""
    project, dialog, runner = guide.project, guide.dialog, LocalRunner(guide.project)
    commit, head = _commit(project, ref), project.repo.head()
    if load_spec(guide.spec_path).check.goal == "pass":
        raise UsageError(
            "With `goal: pass` there is no gain to verify.", "Run `autoimprove` to try the command."
        )
    base = project.repo.maybe("merge-base", head, commit) or head
    with project.store.lock():
        checked = check_commands(guide, lambda: load_spec(guide.spec_path), lambda: base, lambda spec: "")
        baseline = establish_baseline(dialog, runner, checked.spec, checked.setup, checked.tried)
    noise = baseline.calibration.noise if baseline.calibration else None
    verifier = Verifier(project, runner, checked.spec, baseline.setup, noise, context_for(dialog))
    return _verify(verifier, commit, dialog, claims_no_gain=True)


def _verify(verifier: Verifier, commit: str, dialog: Dialog, *, claims_no_gain: bool) -> Verified:
    check, base = verifier.spec.check, verifier.setup.base_commit
    allow_equal = (check.keep_if_equal and claims_no_gain) or not verifier.project.repo.changes(base, commit)
    dialog.say(f"Verifying {commit[:7]} against {base[:7]}, in clean checkouts.")
    refused = _changed_checks(verifier, commit, dialog)
    measured = Measured(refused) if refused else verifier.measure(base, commit, allow_equal=allow_equal)
    verified = measured.gain
    dialog.step("Verified", verified.holds, _describe(verified, verifier.setup.score.unit))
    for name, gain in measured.objectives.items():
        dialog.step("Also", gain.holds, f"{name}: {_describe(gain, None)}")
    holdout = None
    if check.holdout and verifier.noise and not verified.note:
        holdout = verifier.gain(base, commit, allow_equal=allow_equal, holdout=True)
        dialog.step("Holdout", holdout.holds, _describe(holdout, verifier.setup.holdout.unit))
    return Verified(commit, base, verified, holdout, measured.objectives)


def _commit(project: Project, ref: str) -> str:
    if commit := project.repo.resolve(ref):
        return commit
    raise UsageError(f"{ref} is not a commit in this repository.", "Name a branch, a tag or a commit.")


def _changed_checks(verifier: Verifier, commit: str, dialog: Dialog) -> Gain | None:
    """A commit that alters how it is scored cannot be compared. New tests beside the old ones are harmless."""
    project, setup = verifier.project, verifier.setup
    scope = setup.scope(project, verifier.spec)
    changed = [project.from_root(change.path) for change in project.repo.changes(setup.base_commit, commit)]
    protected = set(scope.protected_files) - {setup.spec_path}
    if altered := [path for path in changed if path in protected or scope.is_holdout(path)]:
        return Gain(None, None, None, holds=False, note=f"it changes the checks themselves: {some(altered)}")
    if outside := [path for path in changed if scope.refusal(path)]:
        dialog.warn(f"It also changes files outside the scope: {some(outside)}.")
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
