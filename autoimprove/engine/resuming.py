"""Much can change between two starts, so the best is tested and measured before anything is held against it."""

from autoimprove.dialog import Reporter
from autoimprove.engine.run import Run
from autoimprove.errors import NotReady
from autoimprove.journal.records import BestChecked
from autoimprove.journal.settings import settings_of
from autoimprove.journal.state import RunState
from autoimprove.journal.verdict import Verdict
from autoimprove.measure.job import Context
from autoimprove.readiness import consent
from autoimprove.readiness.plan import Preparer
from autoimprove.readiness.waiting import context_for
from autoimprove.spec.model import Spec
from autoimprove.spec.parser import load_spec
from autoimprove.stats.scale import GainScale
from autoimprove.system.project import Project
from autoimprove.text import count, number, one_line

# Scores from before and after a change to one of these cannot be compared.
_DEFINES_THE_SCORE = ("run", "score", "goal")
# A noisy score this many standard deviations from its record has not moved by chance.
_SURPRISING = 4.0


def confirmed(preparer: Preparer, state: RunState) -> Spec:
    """The improve.md of a run that exists, with its grants, for a command that runs its checks."""
    if state.self_reported or not state.setup:
        raise NotReady("No baseline has been measured here.", "Run `autoimprove` first.")
    project = preparer.project
    spec = load_spec((project.folder / state.setup.spec_path).resolve())
    require_same_score(project, state.setup.spec_path, spec, state)
    preparer.confirm(spec)
    return consent.granted(project, spec, state.setup)


def require_same_score(project: Project, spec_name: str, spec: Spec, state: RunState) -> None:
    now = settings_of(spec)
    was = state.setup.settings if state.setup else now
    if changed := [key for key in _DEFINES_THE_SCORE if was[key] != now[key]]:
        raise NotReady(
            f"`{changed[0]}` in {spec_name} is not what this run began with ({was[changed[0]] or 'none'}).",
            "Put it back, or start anew with `autoimprove --fresh`. The earlier run is archived, not lost.",
        )
    if not project.repo.resolve(state.best_commit):
        raise NotReady(
            "The run's commits are not in this repository.", "Start anew with `autoimprove --fresh`."
        )


def require_same_settings(spec: Spec, state: RunState) -> None:
    """For a command that judges a candidate without going through readiness."""
    if not state.setup or state.setup.settings != settings_of(spec):
        raise NotReady(
            "The checks in improve.md have changed since this run was set up.", "Run `autoimprove` first."
        )


def check(run: Run, commit: str, context: Context) -> Verdict:
    """A failure has to repeat, so that a flaky test undoes no keep."""
    verdict = run.evaluator.check(commit, context)
    return verdict if _passes(run.state, commit, verdict) else run.evaluator.check(commit, context)


def surprise(state: RunState, verdict: Verdict) -> str | None:
    """How the best differs from its record, if by more than chance."""
    if not _passes(state, state.best_commit, verdict):
        return f"The best passed its checks before, and now {one_line(verdict.reason, 300)}"
    noise, before, now = state.noise, state.best_score, verdict.score
    if not noise or before is None or now is None or state.baseline.one_shot:
        return None
    moved = abs(GainScale(state.goal, noise.relative).gain(before, now))
    if moved <= _SURPRISING * max(noise.spread or 0.0, noise.scale):
        return None
    return f"The best scored {number(before)} before, and scores {number(now)} now"


def adopt_best(run: Run, verdict: Verdict, reporter: Reporter, *, recalibrated: bool) -> None:
    """Go back to the last kept commit that passes. `verdict` is that on the best."""
    state, failures = run.state, {}
    commit, kept = state.best_commit, list(state.kept)
    while kept and verdict.status != "kept":
        failed = kept.pop()
        failures[failed.id] = one_line(verdict.reason, 600)
        reporter.warn(f"#{failed.id} ({one_line(failed.title, 60)}) was kept, but now {failures[failed.id]}.")
        commit = (kept[-1].commit if kept else None) or state.base_commit
        verdict = check(run, commit, context_for(reporter))
    if not _passes(state, commit, verdict):
        raise NotReady(
            f"On the run's first commit, {verdict.reason}.\n{verdict.output}".strip(),
            "Nothing was undone. Mend what has changed outside the code, then run this again.",
        )
    if failures:
        place = f"#{kept[-1].id}" if kept else "its first commit"
        reporter.warn(
            f"The run goes back to {place}. The {count(len(failures), 'later change')} can still be seen: "
            f"git log {state.best_commit[:12]}"
        )
    # One noisy sample is a worse record than the one that there is, unless that one is void.
    known_better = (
        state.noise and not state.noise.exact and not state.baseline.one_shot and not (recalibrated and kept)
    )
    run.record(
        BestChecked(commit, None if known_better else verdict.score, failures, dict(verdict.case_values))
    )
    if verdict.status == "kept":
        run.keep_artifacts()


def _passes(state: RunState, commit: str, verdict: Verdict) -> bool:
    # The unchanged code may fail a guard that every change has to meet.
    return verdict.status == "kept" or (commit == state.base_commit and verdict.status == "guard_failed")
