"""`next` and `try`. Each waits so long for its answer, and is called again if that was not enough."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial

from autoimprove.agent.provider import Proposal
from autoimprove.clients.step import background_job as jobs
from autoimprove.clients.step.background_job import BackgroundJob, run_in_background, wait_for_lock
from autoimprove.clients.step.lifecycle import resume
from autoimprove.clients.step.saved_checkout import SavedCheckout
from autoimprove.clients.step.step_run import StepRun
from autoimprove.errors import AutoimproveError, NotReady, UsageError
from autoimprove.journal.experiment import Experiment
from autoimprove.journal.file import load_state
from autoimprove.journal.state import RunState
from autoimprove.spec.parser import read_spec_text
from autoimprove.system import user_index
from autoimprove.system.project import Project
from autoimprove.system.working_tree import Tell


@dataclass
class Answer:
    state: RunState
    # The work goes on in the background.
    pending: bool = False
    experiment: Experiment | None = None
    brief: str | None = None


class Steps:
    def __init__(self, project: Project, wait_s: float, tell: Tell) -> None:
        self._project = project
        self._store = project.store
        self._deadline = time.monotonic() + wait_s
        self._tell = tell

    def next(self) -> Answer:
        if not self._wait():
            return self._pending()
        with self._store.lock():
            step_run = resume(self._project, self._tell)
            job = self._job()
            if job and (job.error or job.experiment is None):
                self._report(job)
            elif job:
                self._pass_on_notes(job)
            if not step_run:
                return Answer(self._finished_run())
            if not step_run.run.budget.stop_reason():
                step_run.checkout.require_here()
                self._mention_spec(step_run)
                return Answer(step_run.state, brief=step_run.brief())
            user_index.require_idle(self._project.repo)
            job = self._job() or BackgroundJob(step_run.state.run_id, settled=True)
            step_run.report_to(job)
            run_in_background(self._store, job, step_run.end)
        return self._collect(verdict=False)

    def attempt(self, proposal: Proposal) -> Answer:
        waited = self._store.is_locked()
        if not self._wait():
            return self._pending()
        with self._store.lock():
            step_run = resume(self._project, self._tell)
            if job := self._job():
                verdict = self._load().by_id.get(job.experiment or 0)
                asked_again = waited or proposal.title in ("", job.title)
                if verdict and (asked_again or not step_run or not step_run.checkout.edits()):
                    self._report(job)
                    return Answer(self._load(), experiment=verdict)
                if verdict:
                    self._tell(f"Before this one, #{verdict.id} {verdict.title}: {verdict.status}.")
                elif not proposal.title:
                    proposal = job.proposal
                self._report(job)
            if not step_run:
                self._finished_run()
                raise NotReady("The run has finished, so nothing was judged.", "See `autoimprove status`.")
            self._start_job(step_run, proposal)
        return self._collect(verdict=True)

    @contextmanager
    def idle_run(self) -> Iterator[StepRun]:
        """The open run, once no verdict is on its way."""
        if not self._wait():
            raise NotReady("An experiment is still being judged.", "Collect it with `autoimprove try` first.")
        with self._store.lock():
            if not (step_run := resume(self._project, self._tell)):
                raise NotReady("No step-mode run is open here.", "Open one with `autoimprove start`.")
            yield step_run

    def _start_job(self, step_run: StepRun, proposal: Proposal) -> None:
        state = step_run.state
        if not proposal.title.strip():
            raise UsageError("No verdict is waiting, and a new experiment needs a title.", "Pass -m TITLE.")
        if unknown := [each for each in proposal.supersedes if each not in state.by_id]:
            raise UsageError(f"--supersedes: there is no experiment {unknown[0]}.", "See `autoimprove log`.")
        user_index.require_idle(self._project.repo)
        if (reason := step_run.run.budget.stop_reason()) and reason != "budget":
            raise NotReady(
                f"The `{reason}` rule has ended the run.", "Run `autoimprove next` for its summary."
            )
        step_run.checkout.require_here()
        self._mention_spec(step_run)
        candidate, copy = step_run.checkout.snapshot()
        job = BackgroundJob(state.run_id, state.free_id(), state.best_commit, title=proposal.title)
        job.copy = str(copy.folder) if copy else ""
        job.reasoning, job.follow_up = proposal.reasoning, proposal.follow_up
        job.supersedes = list(proposal.supersedes)
        step_run.report_to(job)
        run_in_background(self._store, job, partial(step_run.judge, job, candidate))

    def _collect(self, *, verdict: bool) -> Answer:
        """The outcome of the job that this command started."""
        if not self._wait_for_job():
            return self._pending()
        job, state = self._job(), self._load()
        experiment = state.by_id.get(job.experiment or 0) if job and verdict else None
        complete = bool(experiment) if verdict else not state.stepping
        if job and job.settled and (complete or job.error):
            self._report(job)
            return Answer(state, experiment=experiment)
        if job and job.error:
            replace(job, error=None).write(self._store)  # It stays, for the next command to repair.
            job.raise_error()
        if state.stop_reason:
            return Answer(state)
        raise AutoimproveError("The work was cut short. Nothing is lost.", "Run the same command again.")

    def _report(self, job: BackgroundJob) -> None:
        self._pass_on_notes(job)
        jobs.forget(self._store)
        job.raise_error()

    def _pass_on_notes(self, job: BackgroundJob) -> None:
        if job.notes:
            for note in job.notes:
                self._tell(note)
            job.notes = []
            job.write(self._store)

    def _wait(self) -> bool:
        if not SavedCheckout.of(self._project.repo) and not self._job():
            if not self._store.is_locked():
                return bool(self._load())
            raise NotReady(
                "Another run holds this project.",
                "If `autoimprove start` is still at work, wait for it. "
                "Else follow the run with `autoimprove watch`, or end it with `autoimprove stop`.",
            )
        return self._wait_for_job()

    def _wait_for_job(self) -> bool:
        try:
            return wait_for_lock(self._store, self._deadline)
        except KeyboardInterrupt:
            jobs.interrupt(self._store)
            raise

    def _pending(self) -> Answer:
        return Answer(self._load(), pending=True)

    def _job(self) -> BackgroundJob | None:
        job, state = BackgroundJob.read(self._store), load_state(self._store)
        return job if job and state and state.mode == "step" and job.run_id == state.run_id else None

    def _load(self) -> RunState:
        if state := load_state(self._store):
            return state
        raise NotReady("No step-mode run is open here.", "Open one with `autoimprove start`.")

    def _finished_run(self) -> RunState:
        if not (state := self._load()).stop_reason:
            raise NotReady("No step-mode run is open here.", "Go on with this run: `autoimprove start`.")
        return state

    def _mention_spec(self, step_run: StepRun) -> None:
        original = step_run.checkout.original
        try:
            same = read_spec_text(self._project.folder / original.spec_name) == original.spec_text
        except (AutoimproveError, OSError):
            same = False
        if not same:
            self._tell(
                f"{original.spec_name} was edited, but the run goes by the confirmed text. "
                "If the user made the edit, `autoimprove start` adopts it."
            )
