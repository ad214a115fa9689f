"""Opening a run: a new one after readiness, or the one that is already here, perhaps on a newer HEAD."""

import signal
import threading
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace

from autoimprove.dialog import NeedsAnswer
from autoimprove.engine import moved_head, resuming, starting
from autoimprove.engine.housekeeping import archive_run, earlier_run, recover, require_room
from autoimprove.engine.run import Parts, Run
from autoimprove.engine.stopping import is_over
from autoimprove.journal.experiment import numbered
from autoimprove.journal.records import Calibrated, NightStarted
from autoimprove.journal.settings import settings_of
from autoimprove.journal.state import RunState
from autoimprove.objectives.choose import objective_of
from autoimprove.providers.money import DEFAULT_CAP_USD
from autoimprove.readiness.consent import granted
from autoimprove.readiness.plan import Options, Plan, Preparer
from autoimprove.readiness.waiting import context_for, if_slow
from autoimprove.spec.goal import DEFAULT_STALE
from autoimprove.spec.model import Spec
from autoimprove.system import confirmations
from autoimprove.system.background import polling
from autoimprove.system.checkout_removal import remove_workspaces
from autoimprove.system.files import remove
from autoimprove.system.store import Store
from autoimprove.text import count, slug, with_unit


@dataclass(frozen=True)
class Request:
    options: Options = field(default_factory=Options)
    fresh: bool = False
    # Whether a finished run goes on for another night, with its stop rules counted afresh.
    again: bool = False
    parts: Parts = field(default_factory=Parts)


class Opening:
    """The caller holds the project's lock."""

    def __init__(self, preparer: Preparer, request: Request) -> None:
        self.preparer, self.request = preparer, request
        self.project, self.dialog = preparer.project, preparer.dialog
        self.options = replace(request.options, adjust=lambda spec: bounded(request.options.adjust(spec)))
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
        return run

    def read_spec(self) -> Spec:
        return self.preparer.read_spec(self.options)

    def announce(self, spec: Spec) -> None:
        self.dialog.step("improve.md", True, spec.name)

    def parts(self) -> Parts:
        return self.request.parts

    def run(self, spec: Spec, state: RunState) -> Run:
        return Run(self.project, spec, state, self.parts())

    # A new run.

    def start(self, earlier: RunState | None) -> Run:
        remove(self.project.area)
        plan = self.preparer.plan(self.options)
        archive_run(self.project, self.dialog, earlier)
        run = self.new_run(
            plan.spec,
            Calibrated(plan.setup, plan.baseline),
            f"autoimprove/{slug(plan.spec.name, 'run')}",
            plan.backup,
        )
        run.keep_artifacts()
        self._mention_default_rule()
        return run

    def new_run(self, spec: Spec, calibrated: Calibrated, wanted_branch: str, backup_branch: str) -> Run:
        run = self.run(spec, starting.begin(self.project, spec, calibrated, wanted_branch, backup_branch))
        if spent := confirmations.recall(self.project, "drafting-cost"):
            run.spend(spent)
            confirmations.remember(self.project, "drafting-cost", 0)
        return run

    # The run that is here.

    def resume(self, state: RunState) -> Run | None:
        """None if a new run should take this one's place."""
        spec, name, again = self.read_spec(), self.preparer.spec_name, self.request.again
        resuming.require_same_score(self.project, name, spec, state)
        changed = not state.setup or state.setup.settings != settings_of(spec)
        moved = bool(state.stop_reason or again) and moved_head.has_moved(self.project, state, name)
        if (used_up := _is_over(state, spec)) and not changed:
            can_gain = moved or not objective_of(state).reached(state, spec.stop)
            if not (again := can_gain and (again or self._offer_another_night())):
                self.over = True
                return self.run(spec, state)
        if moved and self._wants_rebase(state):
            run = self._on_head(state, afresh=again)
        else:
            run = self._on_same_base(spec, state, changed)
            if state.stop_reason and (again or not used_up):
                run.record(NightStarted(afresh=again))
        self._mention_default_rule()
        return run

    def warn_of_newer_commits(self, state: RunState) -> None:
        self.dialog.warn(
            f"This run builds on {state.base_commit[:7]}, not on your newer commits. --again goes on from HEAD."
        )

    def _offer_another_night(self) -> bool:
        question = "This run has finished. Go on for another night?"
        return self.dialog.interactive and self.dialog.confirm("again", question, default=False)

    def _wants_rebase(self, state: RunState) -> bool:
        question = f"HEAD has moved since {state.base_commit[:7]}, which this run builds on. Go on from HEAD?"
        try:
            return self.dialog.confirm("rebase", question)
        except NeedsAnswer:
            return True  # Nothing is lost by it, and --yes would also confirm changed commands.

    def _on_head(self, state: RunState, *, afresh: bool) -> Run:
        """Nothing is journalled until HEAD has passed readiness, so a broken HEAD leaves the run as it was."""
        repo = self.project.repo
        remove_workspaces(self.project)
        plan = self._plan(state, self.options, repo.head())
        rebased = moved_head.rebased(repo, state, plan.setup, plan.baseline)
        starting.record(self.project, state, NightStarted(afresh, rebased))
        night = state.nights[-1]
        fates = {
            "merged": night.merged,
            "reverted": night.reverted,
            "to replay": [each.id for each in state.to_replay],
        }
        news = [f"{fate}: {numbered(ids, 8)}" for fate, ids in fates.items() if ids]
        self.dialog.step("Rebase", True, "; ".join([f"on {state.base_commit[:7]}", *news]))
        run = self.run(plan.spec, state)
        run.keep_artifacts()
        return run

    def _on_same_base(self, spec: Spec, state: RunState, changed: bool) -> Run:
        if changed:
            self.dialog.say(
                f"{self.preparer.spec_name} has changed, so it is checked again on the run's first commit."
            )
        elif changed := not (state.setup and state.setup.covers(granted(self.project, spec, state.setup))):
            self.dialog.say("This run's access or version has changed, so its first commit is checked again.")
        if changed:
            run = self._recalibrated(state, self.options)
        else:
            self.preparer.confirm(spec, self.options.check_agent)
            run = self.run(spec, state)
        context = context_for(self.dialog)
        with if_slow(self.dialog, "Testing and measuring the best again"):
            verdict = resuming.check(run, state.best_commit, context)
        if not changed and (surprise := resuming.surprise(state, verdict)):
            self.dialog.say(f"{surprise}, so the run's first commit is measured again too.")
            run, changed = self._recalibrated(state, replace(self.options, check_agent=lambda spec: "")), True
            verdict = resuming.check(run, state.best_commit, context)
        resuming.adopt_best(run, verdict, self.dialog, recalibrated=changed)
        best = "" if state.best_score is None else f", best {with_unit(state.best_score, state.unit)}"
        self.dialog.step(
            "Resume", True, f"{count(len(state.experiments), 'experiment')} so far{best}, on {state.branch}"
        )
        if not state.made(self.project.repo.head()):
            self.warn_of_newer_commits(state)
        return run

    def _recalibrated(self, state: RunState, options: Options) -> Run:
        plan = self._plan(state, options, state.base_commit)
        starting.record(self.project, state, Calibrated(plan.setup, plan.baseline))
        return self.run(plan.spec, state)

    def _plan(self, state: RunState, options: Options, base: str) -> Plan:
        plan = self.preparer.plan(options, base, state.setup)
        # A fix on the way may have edited improve.md.
        resuming.require_same_score(self.project, self.preparer.spec_name, plan.spec, state)
        return plan

    def _mention_default_rule(self) -> None:
        if self.preparer.read_spec(self.request.options).stop.unbounded:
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


def bounded(spec: Spec, *, sees_cost: bool = True) -> Spec:
    """With the default stop rule, if no other would end the run. A cost cap ends none whose costs nobody reports."""
    rules = spec.stop if sees_cost else replace(spec.stop, cost_usd=None)
    return replace(spec, stop=replace(spec.stop, stale=DEFAULT_STALE)) if rules.unbounded else spec


def _is_over(state: RunState, spec: Spec) -> bool:
    """Whether the default cap applies is known only once the agents are loaded, so the last session's word is taken."""
    by_default = spec.stop.cost_usd is None and state.stop_rules.cost_usd == DEFAULT_CAP_USD
    return is_over(state, replace(spec.stop, cost_usd=DEFAULT_CAP_USD) if by_default else spec.stop)
