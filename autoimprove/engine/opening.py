"""Opening a run: a new one after readiness, or the one that is already here."""

import secrets
import signal
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace

from autoimprove.engine import resuming
from autoimprove.engine.budget import ExternalLimits
from autoimprove.engine.housekeeping import archive_run, earlier_run, recover, require_room
from autoimprove.engine.run import Run
from autoimprove.journal.baseline import Baseline as Stored
from autoimprove.journal.records import Calibrated, RunStarted
from autoimprove.journal.settings import settings_of
from autoimprove.journal.setup import Setup
from autoimprove.journal.state import RunState
from autoimprove.journal.stopping import is_over
from autoimprove.measure.job import Runner
from autoimprove.measure.local_runner import LocalRunner
from autoimprove.objectives.baseline import Baseline
from autoimprove.readiness import needs
from autoimprove.readiness.baseline_step import establish_baseline
from autoimprove.readiness.git_step import choose_base_commit, make_backup, uncommitted_work
from autoimprove.readiness.readiness import Checked, announce_agent, check_commands, read_or_create_spec
from autoimprove.readiness.waiting import context_for, if_slow
from autoimprove.spec.goal import DEFAULT_STALE
from autoimprove.spec.model import Spec
from autoimprove.system.background import polling
from autoimprove.system.files import remove
from autoimprove.system.store import Store
from autoimprove.text import count, slug, with_unit
from autoimprove.wizard.guide import Guide


@dataclass(frozen=True)
class Request:
    # Applies the command line's flags to improve.md.
    adjust: Callable[[Spec], Spec] = lambda spec: spec
    # Raises unless the agent is usable, and returns its name.
    check_agent: Callable[[Spec], str] = lambda spec: ""
    fresh: bool = False
    allow_dirty: bool = False
    # In step mode, untracked files are no obstacle.
    count_untracked: bool = True
    runner: Runner | None = None
    limits: ExternalLimits = field(default_factory=ExternalLimits)


class Opening:
    """The caller holds the project's lock."""

    def __init__(self, guide: Guide, request: Request) -> None:
        self.guide, self.request = guide, request
        self.project, self.dialog = guide.project, guide.dialog
        self.runner = request.runner or LocalRunner(guide.project)
        # Whether the run that `open` returned had finished, with nothing left to do.
        self.over = False

    def open(self) -> Run:
        """A run with a baseline in its journal."""
        self.project.repo.head()
        earlier = earlier_run(self.project, self.request.fresh)
        require_room(self.project)
        recover(self.project)
        self.announce(self.read_spec())
        resumed = self.resume(earlier) if earlier and not self.request.fresh else None
        run = resumed or self.start(earlier)
        run.derive_files()
        self.project.spending.charge_to(run.spend)
        return run

    def read_spec(self) -> Spec:
        spec = self.request.adjust(read_or_create_spec(self.guide))
        return replace(spec, stop=replace(spec.stop, stale=DEFAULT_STALE)) if spec.stop.unbounded else spec

    def announce(self, spec: Spec) -> None:
        self.dialog.step("improve.md", True, spec.name)

    def start(self, earlier: RunState | None) -> Run:
        guide, request, project = self.guide, self.request, self.project

        def preview() -> str:
            # With the user's edits too, so that they hear of those at the git step and not as a missing file.
            theirs = (
                []
                if request.allow_dirty
                else uncommitted_work(guide, count_untracked=request.count_untracked)
            )
            return needs.preview_commit(project, [*guide.own_uncommitted(), *theirs])

        remove(project.area)
        checked = check_commands(guide, self.read_spec, preview, request.check_agent, may_edit=True)
        base = choose_base_commit(
            guide, allow_dirty=request.allow_dirty, count_untracked=request.count_untracked
        )
        backup = make_backup(project, base)
        self.dialog.step("Backup", True, backup)
        calibrated = self._calibrate(checked, replace(checked.setup, base_commit=base))
        archive_run(project, self.dialog, earlier)
        run = self.new_run(checked.spec, calibrated, f"autoimprove/{slug(checked.spec.name, 'run')}", backup)
        run.keep_artifacts()
        self._mention_default_rule()
        return run

    def resume(self, state: RunState) -> Run | None:
        """None if a new run should take this one's place."""
        guide, spec = self.guide, self.read_spec()
        resuming.require_same_score(self.project, guide.spec_name, spec, state)
        changed = not state.setup or state.setup.settings != settings_of(spec)
        if is_over(state, spec.stop) and not changed:
            self.over = True
            return self.run(spec, state)
        if changed:
            self.dialog.say(
                f"{guide.spec_name} has changed, so it is checked again on the run's first commit."
            )
            run = self._recalibrated(state, self.request.check_agent)
        elif changed := resuming.lacks_units(spec, state):
            self.dialog.say("This run began before units were read, so its first commit is measured again.")
            run = self._recalibrated(state, self.request.check_agent)
        else:
            guide.confirm_commands(spec)
            announce_agent(guide, spec, self.request.check_agent)
            run = self.run(spec, state)
        context = context_for(self.dialog)
        with if_slow(self.dialog, "Testing and measuring the best again"):
            verdict = resuming.check(run, state.best_commit, context)
        if not changed and (surprise := resuming.surprise(state, verdict)):
            self.dialog.say(f"{surprise}, so the run's first commit is measured again too.")
            run, changed = self._recalibrated(state, lambda spec: ""), True
            verdict = resuming.check(run, state.best_commit, context)
        resuming.adopt_best(run, verdict, self.dialog, recalibrated=changed)
        best = "" if state.best_score is None else f", best {with_unit(state.best_score, state.unit)}"
        self.dialog.step(
            "Resume", True, f"{count(len(state.experiments), 'experiment')} so far{best}, on {state.branch}"
        )
        if not state.made(self.project.repo.head()):
            self.warn_of_newer_commits(state)
        self._mention_default_rule()
        return run

    def run(self, spec: Spec, state: RunState) -> Run:
        return Run(self.project, spec, state, runner=self.runner, limits=self.request.limits)

    def new_run(self, spec: Spec, calibrated: Calibrated, wanted_branch: str, backup_branch: str) -> Run:
        run, repo = self.run(spec, RunState()), self.project.repo
        started = RunStarted(
            run_id=f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}",
            name=spec.name,
            goal=spec.check.goal,
            branch=repo.unused_branch(wanted_branch),
            backup_branch=backup_branch,
            user_branch=repo.current_branch(),
            base_commit=calibrated.setup.base_commit,
            judged=spec.check.judged,
        )
        run.record(started)
        run.record(calibrated)
        return run

    def warn_of_newer_commits(self, state: RunState) -> None:
        self.dialog.warn(
            f"This run builds on {state.base_commit[:7]}, not on your newer commits. --fresh starts from HEAD."
        )

    def _recalibrated(self, state: RunState, check_agent: Callable[[Spec], str]) -> Run:
        checked = check_commands(self.guide, self.read_spec, lambda: state.base_commit, check_agent)
        resuming.require_same_score(self.project, self.guide.spec_name, checked.spec, state)
        run = self.run(checked.spec, state)
        setup = checked.setup.in_units_of(state.setup) if state.setup else checked.setup
        run.record(self._calibrate(checked, setup))
        return run

    def _calibrate(self, checked: Checked, setup: Setup) -> Calibrated:
        baseline = establish_baseline(self.dialog, self.runner, checked.spec, setup, checked.tried)
        return _as_record(baseline, one_shot=checked.spec.check.runs == 1)

    def _mention_default_rule(self) -> None:
        if self.request.adjust(read_or_create_spec(self.guide)).stop.unbounded:
            self.dialog.say(
                f"No stop rule is set, so `stale: {DEFAULT_STALE}` applies: that many in a row without a keep."
            )


def interrupted_by_stop(store: Store) -> AbstractContextManager[None]:
    """Readiness can take an hour, or wait at a question, and `autoimprove stop` should not."""
    if threading.current_thread() is not threading.main_thread():
        return nullcontext()
    main = threading.get_ident()

    def poll() -> None:
        if store.stop_request.exists():
            signal.pthread_kill(main, signal.SIGINT)

    return polling(poll)


def _as_record(baseline: Baseline, *, one_shot: bool) -> Calibrated:
    record = Stored(
        one_shot=one_shot,
        metrics=baseline.metrics,
        resources=baseline.resources,
        machine=baseline.machine,
        case_values=baseline.case_values,
        case_texts=baseline.case_texts,
        objectives=baseline.objectives,
    )
    found = baseline.calibration
    record = replace(record, score=found.score, noise=found.noise, samples=found.pairs) if found else record
    return Calibrated(baseline.setup, record)
