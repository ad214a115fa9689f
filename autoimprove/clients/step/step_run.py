"""An open step-mode run, for the length of one command. The caller holds the project's lock."""

import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from autoimprove.agent.candidate import Candidate
from autoimprove.agent.tools import ToolReply
from autoimprove.clients.step.background_job import BackgroundJob, forget
from autoimprove.clients.step.saved_checkout import SavedCheckout
from autoimprove.clients.step.user_checkout import UserCheckout
from autoimprove.engine import user_hooks
from autoimprove.engine.finishing import finish
from autoimprove.engine.judge import Readers
from autoimprove.engine.rejudge import rejudge
from autoimprove.engine.run import Parts, Run
from autoimprove.engine.toolbox import EngineTools
from autoimprove.errors import AutoimproveError, Cancelled, NotReady
from autoimprove.execute.checkouts import kind_of
from autoimprove.journal.experiment import Experiment
from autoimprove.journal.live import Observer
from autoimprove.journal.state import RunState
from autoimprove.measure.job import Context
from autoimprove.search.follow_ups import next_follow_up
from autoimprove.system import machine
from autoimprove.system.background import polling
from autoimprove.system.project import Project
from autoimprove.system.raw_files import Files
from autoimprove.system.saved_edits import SavedEdit
from autoimprove.system.working_tree import Tell
from autoimprove.text import some

_MEANWHILE = "Edits made while the experiment was being measured"


class StepRun(Observer):
    def __init__(self, project: Project, original: SavedCheckout, state: RunState, tell: Tell) -> None:
        self.project = project
        self.state = state
        self.checkout = UserCheckout(project, original, state, self.notice)
        self.spec = replace(self.checkout.spec, name=state.name, stop=state.stop_rules)
        self.run = Run(project, self.spec, state, Parts(observer=self, model_proposes=True))
        self._tell = tell
        # Whether candidates are measured in this very checkout, so that the edits have to make way.
        self.measured_here = kind_of(state.setup_for(self.spec).config).shared
        # A longer silence than one proposal may take was a break, not work.
        silence_s = time.time() - project.store.journal.stat().st_mtime
        self.thinking_s = min(max(0.0, silence_s), self.spec.agent.timeout_s)
        self.run.budget.start(self.thinking_s)

    def notice(self, text: str) -> None:
        self._tell(text)

    def report_to(self, job: BackgroundJob) -> None:
        """From here on nobody may be listening, so what there is to say is kept with the job."""

        def tell(text: str) -> None:
            job.notes.append(text)
            job.write(self.project.store)

        self._tell = tell

    def brief(self) -> str:
        return self.run.brief(self.run.ask(bundles=False))

    def judge(self, job: BackgroundJob, candidate: Candidate) -> None:
        """Decide on a candidate, bring the checkout to the best, and do whatever the verdict makes due."""
        run = self._with_readers()
        try:
            with machine.awake(), polling(run.supervise):
                experiment = self._decide(job, candidate)
                self._bundle_near_misses(job)
                if not (run.budget.stop_reason() or self.checkout.away):
                    run.profiles.keep_up(Context(run.cancel, notice=self.notice))
        except (KeyboardInterrupt, Cancelled):
            self.repair(job)
            if run.ended and run.ended[0] == "provider_failed":
                raise AutoimproveError(
                    run.ended[1], "The edits are still in the files. Run `autoimprove try` again."
                ) from None
            raise
        if run.budget.stop_reason() or run.end_if_stuck(experiment, "Ask the user for a hint."):
            self.end()

    def _with_readers(self) -> Run:
        """Only a verdict needs them, and loading a model's client is slow."""
        parts = Readers.load(self.spec, cost_cap=False).added_to(self.run.parts)
        self.run = Run(self.project, self.spec, self.state, parts)
        self.run.budget.start(self.thinking_s)
        return self.run

    def _decide(self, job: BackgroundJob, candidate: Candidate) -> Experiment:
        pending = self.run.ask(bundles=False)
        pending.provider = "chat"
        pending.started -= self.thinking_s
        pending.seconds.add({"agent": self.thinking_s})
        self.checkout.reclaim_branch()
        if self.measured_here:
            self.checkout.settle(job.known, _MEANWHILE, _edits_of(job))
        experiment = self.run.tell(pending, candidate, job.proposal)
        self._settle(job)
        return experiment

    def use_tool(self, name: str, argument: str) -> ToolReply:
        def edits() -> Candidate:
            self.checkout.require_here()
            if self.measured_here and name != "exec":
                raise NotReady(
                    "Commands run in this checkout, where the edits are already.",
                    "Run the command there yourself.",
                )
            candidate, copy = self.checkout.snapshot()
            if copy:
                copy.delete()
            return candidate

        self.run.briefs.history.update()
        tools = EngineTools(self.run, self.run.ask(bundles=False), edits)
        with tools.open(self.spec.agent.timeout_s):
            return tools.call(name, argument)

    def retry(self, ids: Sequence[int], most_runs: int | None) -> Experiment:
        self.checkout.require_here()
        if edits := self.checkout.edits():
            raise NotReady(
                f"The checkout has edits that were not judged: {some(edits)}.", "Run `autoimprove try` first."
            )
        job = BackgroundJob(self.state.run_id, self.state.free_id(), self.state.best_commit)
        job.write(self.project.store)
        try:
            return rejudge(self._with_readers(), ids, most_runs)
        finally:
            self.repair(job)
            forget(self.project.store)

    def repair(self, job: BackgroundJob) -> None:
        """Finish or undo what a killed `try` left half done."""
        if job.experiment in self.state.by_id:
            self._settle(job)
            return
        if job.copy and self.measured_here:
            self.checkout.bring_back(SavedEdit(Path(job.copy)))
        self._release_copy(job, "The edits were not judged, and the files no longer hold them.")

    def end(self) -> None:
        self.checkout.tidy()
        known = self.state.best_commit
        with machine.awake():
            finish(self.run)
        if self.state.best_commit != known:  # A change was withdrawn.
            self.checkout.settle(known, "Edits made while the gain was being verified")
        self.checkout.give_back()
        user_hooks.notify(self.project, self.checkout.spec, self.state, Context(notice=self.notice))

    def _settle(self, job: BackgroundJob) -> None:
        self.checkout.settle(job.known, _MEANWHILE, _edits_of(job))
        job.known = self.state.best_commit
        experiment, next_task = self.state.by_id[job.experiment or 0], next_follow_up(self.state, ())
        if job.copy and not experiment.kept and next_task and next_task.follows is experiment:
            self.checkout.bring_back(SavedEdit(Path(job.copy)))
            self.notice("The edits stay in the files, as the first step of the next experiment.")
        self._release_copy(
            job, "The files differ from the edits." if experiment.kept else "The files were put back."
        )

    def _release_copy(self, job: BackgroundJob, why_needed: str) -> None:
        """The copy of the edits stays unless the checkout holds all of them."""
        copy = SavedEdit(Path(job.copy)) if job.copy else None
        needed = copy and copy.missing_from(self.project.repo.work_tree)
        if copy and needed:
            self.notice(f"{why_needed} {copy.advice}")
        job.settled, job.copy = True, ""
        job.write(self.project.store)
        if copy and not needed:
            copy.delete()

    def _bundle_near_misses(self, job: BackgroundJob) -> None:
        run = self.run
        if run.budget.stop_reason() or self.checkout.away:
            return
        pending = run.ask()
        if not pending.prepared:
            run.abandon(pending)
            return
        job.settled = False
        job.write(self.project.store)
        bundle = run.tell(pending, *pending.prepared)
        self.notice(f"Then #{bundle.id}, {bundle.title}: {bundle.status}.")
        self._settle(job)


def _edits_of(job: BackgroundJob) -> Files:
    return SavedEdit(Path(job.copy)).after() if job.copy else {}
