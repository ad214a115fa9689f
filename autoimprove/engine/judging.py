"""From a candidate to a verdict against the best, while other workers do the same."""

import threading
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field, replace

from autoimprove.agent.candidate import Candidate, broken_path_rule
from autoimprove.agent.joining import candidate_from
from autoimprove.agent.provider import Proposal
from autoimprove.engine import branch, write_up
from autoimprove.engine.pending import Attempt, PendingExperiment
from autoimprove.engine.review import reviewed
from autoimprove.errors import AutoimproveError, Cancelled
from autoimprove.journal.nights import Epoch
from autoimprove.journal.records import BestChecked, Calibrated, Record
from autoimprove.journal.state import RunState
from autoimprove.journal.verdict import KEPT, Verdict
from autoimprove.measure.baseline import MeasureBaseline
from autoimprove.measure.generated import with_generated
from autoimprove.measure.job import Context, Runner
from autoimprove.measure.sample import Failure
from autoimprove.measure.untested import untested_lines
from autoimprove.objectives.choose import objective_of
from autoimprove.objectives.evaluator import Ask, BaselineMoved, BestMoved, Evaluator
from autoimprove.spec.model import Spec
from autoimprove.spec.scope import Scope
from autoimprove.system import trees
from autoimprove.system.project import Project

# How often one candidate is held against a baseline that keeps moving.
_MOST_CALIBRATIONS = 3


@dataclass
class Judging:
    project: Project
    spec: Spec
    state: RunState
    runner: Runner
    make_evaluator: Callable[[], Evaluator]
    record: Callable[[Record], None]
    ask_reviewer: Ask | None
    _made: tuple[Epoch, Evaluator] | None = None
    _measuring: threading.Lock = field(default_factory=threading.Lock)
    _promoting: threading.Lock = field(default_factory=threading.Lock)
    _calibrating: threading.Lock = field(default_factory=threading.Lock)

    @property
    def evaluator(self) -> Evaluator:
        """It is made anew for each baseline."""
        with self.state.lock:
            if not self._made or self._made[0] is not self.state.epoch:
                self._made = self.state.epoch, self.make_evaluator()
            return self._made[1]

    def attempt(
        self,
        pending: PendingExperiment,
        candidate: Candidate,
        proposal: Proposal,
        context: Context,
        promotion: ExitStack,
    ) -> Attempt:
        """A winner comes back with the right to become the best held in `promotion`."""
        pending.title = write_up.title_of(proposal, candidate)
        attempt = self.pin(pending, candidate, proposal, context)
        if refusal := write_up.refusal(self.project.repo, self.state, pending.task, attempt):
            return replace(attempt, verdict=refusal)
        with ExitStack() as measuring:
            # Where evaluations queue anyway, each waits here, so that it meets the best as it is by its turn.
            if self.evaluator.serial:
                _acquire(self._measuring, measuring, context)
            attempt = self._evaluate(pending, attempt, context)
            if attempt.verdict.status not in KEPT:
                return attempt
            if not self.ask_reviewer:  # A review takes long, and the machine should not stand idle for it.
                promotion.enter_context(measuring.pop_all())
        _acquire(self._promoting, promotion, context)
        if attempt.reference != self.state.best_commit:
            attempt = self._evaluate(pending, attempt, context)
        return self.vet(attempt, context, self.ask_reviewer)

    def pin(
        self, pending: PendingExperiment, candidate: Candidate, proposal: Proposal, context: Context
    ) -> Attempt:
        """Commit the candidate, with the files that `build` writes brought up to date."""
        if not (tree := candidate.tree):
            return Attempt(candidate, proposal, None)
        project, check, setup = self.project, self.spec.check, self.state.setup_for(self.spec)
        if not (candidate.rejection or proposal.error):
            tree = with_generated(project, self.runner, check, setup, candidate.parent, tree, context)
        message = write_up.commit_message(pending.id, pending.title, proposal)
        commit = project.repo.commit(tree, candidate.parent, message)
        branch.pin(project.repo, self.state, pending.id, commit)
        return Attempt(replace(candidate, tree=tree), proposal, commit)

    def under_the_rules(self, candidate: Candidate, scope: Scope) -> Candidate:
        """For a change that was made from earlier ones, and so may hold what `build` wrote."""
        built = set(map(self.project.from_root, self.state.setup_for(self.spec).generated))
        written = [path for path in candidate.files if path not in built]
        return replace(candidate, rejection=broken_path_rule(written, scope))

    def compare(self, best: str, candidate: str, context: Context) -> Verdict:
        """The evaluator's verdict, against a baseline that still holds. May raise BestMoved."""
        for _ in range(_MOST_CALIBRATIONS):
            epoch = self.state.epoch
            try:
                return self.evaluator.evaluate(best, candidate, context)
            except BaselineMoved as moved:
                self._calibrate_again(epoch, str(moved), context)
        return Verdict("error", "it could not be measured, since the unchanged code's score keeps moving")

    def vet(self, attempt: Attempt, context: Context, ask_reviewer: Ask | None = None) -> Attempt:
        """What only a winner gets: a review, and a search for lines that no check runs."""
        repo, state, verdict = self.project.repo, self.state, attempt.verdict
        if verdict.status not in KEPT or objective_of(state).iterates:
            return attempt
        assert attempt.commit and attempt.candidate.tree
        best, commit = state.best_commit, attempt.commit
        if ask_reviewer:
            verdict = reviewed(verdict, repo.diff(best, commit, "-U12"), self.spec, ask_reviewer, context)
        if verdict.status not in KEPT:
            return replace(attempt, verdict=verdict)
        check, setup = self.spec.check, state.setup_for(self.spec)
        found = untested_lines(repo, self.runner, check, setup, (best, commit), state.baseline, context)
        verdict = replace(
            verdict, untested=found.own, all_untested=found.overall, coverage_failure=found.failure
        )
        if attempt.own_line:  # The branch stays a straight line, so it becomes one commit on top of the best.
            attempt = replace(attempt, candidate=candidate_from(self.project, best, attempt.candidate.tree))
        return replace(attempt, verdict=verdict)

    def _evaluate(self, pending: PendingExperiment, attempt: Attempt, context: Context) -> Attempt:
        repo, parent = self.project.repo, attempt.candidate.parent
        with self.state.lock:
            best, best_score = self.state.best_commit, self.state.best_score
        assert attempt.commit
        own_line = pending.task.own_line and parent != best
        if own_line and not repo.changes(best, attempt.commit):
            return replace(attempt, verdict=Verdict("no_change", "the same files as the best"))
        if parent != best and not own_line:  # Another worker's change was kept meanwhile.
            if not (tree := trees.replay(repo, parent, attempt.commit, best)):
                return replace(attempt, verdict=write_up.CONFLICT)
            moved = replace(attempt.candidate, parent=best, tree=tree)
            attempt = self.pin(pending, moved, attempt.proposal, context)
            if refusal := write_up.refusal(repo, self.state, pending.task, attempt):
                return replace(attempt, verdict=refusal)
        assert attempt.commit
        try:
            verdict = self.compare(best, attempt.commit, context)
        except BestMoved:
            return self._evaluate(pending, attempt, context)
        if verdict.baseline_score is None:
            verdict = replace(verdict, baseline_score=best_score)
        return replace(attempt, verdict=verdict, reference=best, own_line=own_line)

    def _calibrate_again(self, epoch: Epoch, why: str, context: Context) -> None:
        """Scores from before and after a change outside the code cannot be compared."""
        state = self.state
        with self._calibrating:
            if state.epoch is not epoch:
                return  # Another worker saw it too.
            context.notice(f"{why.rstrip('.')}. The run's first commit is measured again.")
            self.record(self._measure_base(context))
            best = state.best_commit
            verdict = self.evaluator.check(best, context) if state.kept else None
            with state.lock:
                if verdict and verdict.status == "kept" and best == state.best_commit:
                    self.record(BestChecked(best, verdict.score, {}, dict(verdict.case_values)))

    def _measure_base(self, context: Context) -> Calibrated:
        spec, state = self.spec, self.state
        setup, base = state.setup_for(spec), state.base_commit
        job = MeasureBaseline(
            check=spec.check,
            setup=setup.in_units_of(setup),
            reference=base,
            candidate=base,
            alone=True,
            run_s=state.noise.run_s if state.noise else 0.0,
        )
        found = self.runner.submit(job, context)
        if isinstance(found, Failure):
            raise AutoimproveError(
                f"On the run's first commit, {found.reason}.\n{found.output}".strip(),
                "Mend what has changed outside the code, then run the same command to go on.",
            )
        # A cluster's node has its own commits and its own way to make checkouts.
        same_checkouts = replace(found.setup, base_commit=base, config=setup.config, settings=setup.settings)
        return Calibrated(same_checkouts, found.baseline)


def _acquire(lock: threading.Lock, holder: ExitStack, context: Context) -> None:
    context.phase("waiting to be measured")
    while not lock.acquire(timeout=0.1):
        if context.cancel.is_set():
            raise Cancelled
    holder.callback(lock.release)
