"""A run: `open` a session, `ask` for an experiment, and `tell` its candidate. `finishing.finish` ends it.

The headless loop, step mode and everything else are its clients.
"""

import random
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

from autoimprove.agent.brief import Briefs
from autoimprove.agent.candidate import Candidate
from autoimprove.agent.provider import Proposal
from autoimprove.engine import branch, rechecks, user_hooks, write_up
from autoimprove.engine.budget import Budget, ExternalLimits
from autoimprove.engine.judging import Judging
from autoimprove.engine.pending import Attempt, PendingExperiment
from autoimprove.engine.profiles import Profiles
from autoimprove.engine.stopping import IDLE_AFTER, is_stuck, why_stuck
from autoimprove.errors import AutoimproveError, Cancelled
from autoimprove.journal import records, writer
from autoimprove.journal.experiment import Experiment
from autoimprove.journal.live import Activity, LiveStatus, Observer, publish
from autoimprove.journal.records import Mode, Record, StopReason
from autoimprove.journal.settings import rules_of
from autoimprove.journal.state import RunState
from autoimprove.journal.verdict import Verdict
from autoimprove.measure import artifacts
from autoimprove.measure.job import Context, Runner
from autoimprove.measure.local_runner import LocalRunner
from autoimprove.objectives.choose import objective_of
from autoimprove.objectives.evaluator import Evaluator
from autoimprove.readiness.consent import granted, offered_tools
from autoimprove.search.greedy import Greedy
from autoimprove.search.strategy import Strategy, Task
from autoimprove.spec.model import Spec
from autoimprove.spec.parser import load_spec
from autoimprove.system import inbox
from autoimprove.system.project import Project
from autoimprove.system.secrets import redact
from autoimprove.text import clip, printable

_LONGEST_NOTE = 2000

# Given a failure, returns the repaired edit, or None to let the failure stand.
Repair = Callable[[Verdict], tuple[Candidate, Proposal] | None]


# Puts a question to a model for a run. None once the cost cap is reached.
Reader = Callable[["Run", str, Context], str | None]


@dataclass(frozen=True, kw_only=True)
class Parts:
    """What a client brings to a run."""

    observer: Observer = field(default_factory=Observer)
    # Where candidates are measured, if not on this machine.
    runner: Runner | None = None
    limits: ExternalLimits = field(default_factory=ExternalLimits)
    strategy: Strategy = field(default_factory=Greedy)
    # Whether the proposer can read a profile.
    model_proposes: bool = False
    judge: Reader | None = None
    reviewer: Reader | None = None
    # Stands in for the one that the kind of goal would make.
    evaluator: Evaluator | None = None


class Run:
    """`state` has a baseline. Safe to use from several threads. The caller holds the project's lock."""

    def __init__(self, project: Project, spec: Spec, state: RunState, parts: Parts | None = None) -> None:
        assert state.setup, "the run is not calibrated"
        self.project, self.state, self.parts = project, state, parts or Parts()
        self.spec = granted(project, spec, state.setup)
        self.objective = objective_of(state)
        self.observer = self.parts.observer
        self.runner = self.parts.runner or LocalRunner(project)
        self.budget = Budget(state, self.parts.limits)
        self.profiles = Profiles(
            self.spec,
            state,
            self.runner,
            lambda commit: self.briefs.files(commit),
            self.record,
            self.parts.model_proposes,
        )
        reviewer = partial(self.parts.reviewer, self) if self.parts.reviewer else None
        self.judging = Judging(
            project, self.spec, state, self.runner, self._make_evaluator, self.record, reviewer
        )
        # Set once work in flight should be dropped.
        self.cancel = threading.Event()
        self.in_flight: dict[int, PendingExperiment] = {}
        self.ended: tuple[StopReason, str] | None = None
        self._activities: dict[int, Activity] = {}
        self._closed = False
        self._rng = random.Random()
        self._told: set[str] = set()
        self._spec_read_at = 0.0
        project.spending.charge_to(self.spend)

    @property
    def evaluator(self) -> Evaluator:
        return self.judging.evaluator

    def _make_evaluator(self) -> Evaluator:
        def ask_judge(prompt: str, context: Context) -> str | None:
            return self.parts.judge(self, prompt, context) if self.parts.judge else None

        made = self.parts.evaluator
        return made or self.objective.evaluator(self.project, self.spec, self.state, self.runner, ask_judge)

    @cached_property
    def briefs(self) -> Briefs:
        return Briefs(self.project, self.spec, self.state)

    @cached_property
    def tool_names(self) -> tuple[str, ...]:
        return offered_tools(self.project, self.spec)

    @property
    def rounds_in_flight(self) -> int:
        return sum(not each.task.is_retry for each in self.in_flight.values())

    def reread_instructions(self) -> None:
        """The user may edit them while a headless run goes on. Nothing else in the file takes effect."""
        file = self.project.folder / self.state.setup_for(self.spec).spec_path
        with suppress(AutoimproveError, OSError):
            if file.stat().st_mtime >= self._spec_read_at and not self.objective.iterates:
                self._spec_read_at = time.time() - 1
                self.briefs.instructions = load_spec(file).instructions

    # The life of a run.

    def open(self, mode: Mode) -> None:
        self.record(records.SessionStarted(mode, replace(self.spec.stop, notify=None), rules_of(self.spec)))
        self.budget.start()

    def ask(self, worker: int = 1, *, bundles: bool = True, task: Task | None = None) -> PendingExperiment:
        """Open an experiment. One that was interrupted gives its id to the next."""
        with self.state.lock:
            task = task or self.parts.strategy.next(
                self.state, [each.task for each in self.in_flight.values()], self._rng
            )
            pending = PendingExperiment(self.state.free_id(self.in_flight), task, worker)
            if (
                bundles
                and task.bundle
                and not task.is_retry
                and (prepared := write_up.bundle(self.project, self.state, task))
            ):
                pending.prepared, pending.provider, pending.cost_usd = prepared, "bundle", 0.0
            elif not task.is_retry:
                pending.task = replace(task, bundle=())
            self.in_flight[pending.id] = pending
            self.report(pending, "starting")
        return pending

    def brief(self, pending: PendingExperiment) -> str:
        """What the agent is told. Runs the user's `before` command."""
        extra = user_hooks.before(self.project, self.spec, self.state, self.context(pending))
        self.profiles.keep_up(self.context(pending))
        self.briefs.history.update()
        with self.state.lock:
            self._take_hints()
            others = [each for each in self._activities.values() if each.experiment != pending.id]
            return self.briefs.write(
                self.evaluator, pending.id, pending.task, others=others, extra=extra, tools=self.tool_names
            )

    def tell(
        self,
        pending: PendingExperiment,
        candidate: Candidate,
        proposal: Proposal,
        repair: Repair | None = None,
    ) -> Experiment:
        """Judge a candidate, record the verdict, and move the branch if it is kept."""
        self.note(proposal.notes, pending)
        context = self.context(pending)
        with ExitStack() as promotion:
            attempt = self.judging.attempt(pending, candidate, proposal, context, promotion)
            failed = attempt.verdict.status in ("test_failed", "error")
            if failed and repair and not proposal.error and not self.objective.iterates:
                promotion.close()
                if repaired := repair(attempt.verdict):
                    self.note(repaired[1].notes.removeprefix(proposal.notes), pending)
                    second = self.judging.attempt(pending, *repaired, context, promotion)
                    attempt = attempt if second.verdict.status == "no_change" else second
            experiment = self.decide(pending, attempt)
        user_hooks.after(self.project, self.spec, self.state, context, experiment)
        return experiment

    def end(self, reason: StopReason, detail: str = "") -> None:
        """Drop what is in flight. The first reason given is the one that `finish` records."""
        with self.state.lock:
            self.ended = self.ended or (reason, detail)
            self.cancel.set()

    def close(self) -> None:
        """Put the time spent on record, and refuse more, such as from a provider that ignored the call to stop."""
        with self.state.lock:
            if self.state.session_open:
                with suppress(OSError):  # A full disk is already being reported.
                    self.record(records.SessionEnded())
            self._closed = True

    def decide(self, pending: PendingExperiment, attempt: Attempt) -> Experiment:
        """Journal a verdict on a pinned commit, then move the branch. After a crash, `sync_branch` ends this."""
        experiment = write_up.experiment(self.project.repo, self.state, pending, attempt)
        if experiment.kept and not self.objective.iterates:
            experiment = write_up.with_result_in_commit(self.project.repo, self.state, experiment, attempt)
        with self.state.lock:
            if self.cancel.is_set():
                raise Cancelled
            self.record(
                records.Decided(replace(experiment, stuck=is_stuck(self.state.experiments, experiment)))
            )
            recorded = self.state.experiments[-1]
            if recorded.kept:
                self.sync_branch()
                self.keep_artifacts()
            elif self.spec.check.artifacts and recorded.commit:
                artifacts.discard(self.project, recorded.commit)
            writer.derive_experiment(self.project.store, recorded)
            self.observer.decided(self.state, recorded)
            self.abandon(pending)
        return recorded

    def abandon(self, pending: PendingExperiment) -> None:
        with self.state.lock:
            if self.in_flight.get(pending.id) is pending:
                del self.in_flight[pending.id], self._activities[pending.id]

    def end_if_stuck(self, latest: Experiment, no_hint: str | None) -> bool:
        """`no_hint` says why the user cannot be asked for a hint, or is None if they can."""
        policy = self.state.stop_rules.stuck
        if self.budget.stop_reason():
            return False
        if self.state.since_edit >= IDLE_AFTER:
            self.end(
                "stuck", f"The agent made no new edit in {IDLE_AFTER} experiments running: {latest.reason}."
            )
        elif latest.stuck and (policy == "stop" or (policy == "pause" and no_hint)):
            self.end("stuck", why_stuck(latest) + (f" {no_hint}" if policy == "pause" else ""))
        return self.cancel.is_set()

    # The journal and the branch.

    def record(self, record: Record) -> None:
        with self.state.lock:
            if self._closed:
                raise Cancelled
            writer.append(self.project.store, self.state, record, self.budget.elapsed_s)

    def derive_files(self) -> None:
        writer.derive(self.project.store, self.state)

    def spend(self, cost_usd: float, pending: PendingExperiment | None = None) -> None:
        with self.state.lock:
            if pending:
                pending.cost_usd = (pending.cost_usd or 0.0) + cost_usd
            if cost_usd or self.state.cost_usd is None:
                self.record(records.Spent(cost_usd, pending.id if pending else None))

    def note(self, text: str, pending: PendingExperiment) -> None:
        if text.strip():
            self.record(records.Note(clip(printable(redact(text)).strip(), _LONGEST_NOTE), pending.id))

    def _take_hints(self) -> None:
        with self.state.lock:
            for file, text in inbox.waiting(self.project.store, "hint"):
                self.record(records.Hint(str(text)))
                file.unlink(missing_ok=True)

    def keep_artifacts(self) -> None:
        check = self.spec.check
        if check.artifacts and (problem := artifacts.adopt(self.project, check, self.state.best_commit)):
            self._notice_once(problem)

    def sync_branch(self) -> None:
        if not branch.move_to_best(self.project.repo, self.state):
            self._notice_once(f"{self.state.branch} is checked out, so it stays put until you switch away.")

    # What is going on right now.

    def supervise(self) -> None:
        """Show `status` what is going on, and hear `stop`. A client calls this a few times a second."""
        with self.state.lock:
            workers = sorted(self._activities.values(), key=lambda activity: activity.worker)
        self._publish(*workers)
        rechecks.take(self.project.store, self.record)
        if any(
            each and each.exists()
            for each in (self.project.store.stop_request, self.budget.limits.stop_request)
        ):
            self.end("stopped")

    def report(self, pending: PendingExperiment, phase: str, until: float | None = None) -> None:
        with self.state.lock:
            self._activities[pending.id] = Activity(
                pending.worker, pending.id, phase, pending.provider, pending.title, time.time(), until
            )

    def context(self, pending: PendingExperiment) -> Context:
        return Context(
            self.cancel,
            lambda phase: self.report(pending, phase),
            self.observer.notice,
            self._waiting,
            pending.id,
            pending.task.most_runs,
            pending.seconds,
        )

    def own_context(self) -> Context:
        """For work outside any experiment, which goes on after those have been called off."""

        def phase(doing: str) -> None:
            self._publish(Activity(1, None, doing, since=time.time()))

        return Context(phase=phase, notice=self.observer.notice, waiting=self._waiting)

    def _publish(self, *workers: Activity) -> None:
        status = LiveStatus(self.budget.elapsed_s, workers)
        publish(self.project.store, status)
        self.observer.live_status(self.state, status)

    @contextmanager
    def _waiting(self, holder: str) -> Iterator[None]:
        self._notice_once(
            f"Waiting for the machine whenever {holder} is measuring. That is not charged to `budget`."
        )
        with self.budget.paused():
            yield

    def _notice_once(self, text: str) -> None:
        if text not in self._told:
            self._told.add(text)
            self.observer.notice(text)
