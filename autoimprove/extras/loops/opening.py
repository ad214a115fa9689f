"""Opening a closed loop: readiness as for any run, then a first verdict, on which its next step depends."""

from dataclasses import replace

from autoimprove.agent.joining import candidate_from
from autoimprove.agent.provider import Proposal
from autoimprove.clients.opening import Opening, Request
from autoimprove.engine import starting
from autoimprove.engine.housekeeping import archive_run
from autoimprove.engine.pending import Attempt
from autoimprove.engine.resuming import require_same_score
from autoimprove.engine.run import Parts, Run
from autoimprove.engine.stopping import is_over
from autoimprove.errors import NotReady
from autoimprove.extras.loops.checks import Checker, LocalChecker
from autoimprove.extras.loops.definition import DEFAULT_ROUNDS
from autoimprove.journal.records import Calibrated, NightStarted, RunFinished
from autoimprove.journal.settings import settings_of
from autoimprove.journal.state import RunState
from autoimprove.journal.verdict import Verdict
from autoimprove.objectives.choose import objective_for, objective_of
from autoimprove.objectives.pass_fail import PassFail
from autoimprove.readiness.git_step import uncommitted, users_work, where_it_starts
from autoimprove.readiness.machine_step import agent_problems
from autoimprove.readiness.subject import Subject
from autoimprove.readiness.try_out import Tried
from autoimprove.spec.model import Spec
from autoimprove.spec.parser import load_spec
from autoimprove.system.files import remove
from autoimprove.text import count, some
from autoimprove.wizard.ready import Wizard


class ClosedLoop(Opening):
    """With no `named` spec, the loop is the project's run, and improve.md describes it.

    A loop that passes already comes back finished.
    """

    def __init__(
        self, wizard: Wizard, request: Request, named: Spec | None = None, checker: Checker | None = None
    ) -> None:
        super().__init__(wizard, request)
        self.guide = wizard.guide
        self._wizard, self._named = wizard, named
        self._checker = checker or LocalChecker("loop-" if named else "")
        self._failing = Verdict("kept_equal", "")

    def read_spec(self) -> Spec:
        return as_it_runs(self._as_written())

    def parts(self) -> Parts:
        return replace(super().parts(), evaluator=PassFail(self._checker.check, self._failing))

    def _as_written(self) -> Spec:
        return self.request.options.adjust(self._named or load_spec(self.guide.spec_path))

    def announce(self, spec: Spec) -> None:
        dialog, written = self.dialog, self._as_written()
        default = "" if written.stop.rounds == spec.stop.rounds else ", the default cap"
        cap = f", at most {count(spec.stop.rounds, 'iteration')}{default}" if spec.stop.rounds else ""
        dialog.step("Loop", True, f"{spec.name}{cap}")
        check = written.check
        given = {
            "score": check.score,
            "guard": check.guards,
            "holdout": check.holdout,
            "target": written.stop.target is not None,
            "parallel": written.agent.parallel > 1,
            "same": check.same,
            "review": written.agent.review not in (None, "off"),
            "search": written.agent.search,
        }
        if unused := [f"`{key}`" for key, value in given.items() if value]:
            dialog.warn(f"With `goal: pass` the exit status alone decides, so {some(unused)} has no effect.")

    def _goes_on(self, spec: Spec, earlier: RunState) -> bool:
        """Whether the earlier run is about the same commands and the same code."""
        project, repo = self.project, self.project.repo
        if not objective_of(earlier).iterates:
            require_same_score(project, self.guide.spec_name, spec, earlier)
        was, now = earlier.setup.settings if earlier.setup else {}, settings_of(spec)
        if any(was.get(key) != now[key] for key in ("test", "run")) or not repo.resolve(earlier.best_commit):
            return False
        moved = {project.from_root(change.path) for change in repo.changes(earlier.base_commit, repo.head())}
        if not moved - {self.guide.spec_name}:
            return True
        if unfinished := not self._named and not earlier.stop_reason:
            self.warn_of_newer_commits(earlier)
        return unfinished

    def resume(self, state: RunState) -> Run | None:
        """None if the run was about something else, or if what passed then no longer does."""
        if not self._goes_on(spec := self.read_spec(), state):
            return None
        # A named loop's caps are for one start, where improve.md's are for the whole run.
        afresh = bool(self._named) or self.request.again
        if not afresh and state.stop_reason != "target" and is_over(state, spec.stop):
            self.over = True
            return self.run(spec, state)
        must_be_clean = self._named and not self.options.allow_dirty
        if must_be_clean and (work := users_work(self.project, self.guide.spec_name)):
            raise uncommitted(self.project, work).as_error()
        if state.experiments:
            self.dialog.step(
                "Resume", True, f"{count(len(state.experiments), 'iteration')} so far, on {state.branch}"
            )
        unjudged = self._checker.unjudged(state)
        # Only the user's own code is ever run as they would run it, so readiness looks at the first commit.
        tried, commit = self._prove(state.base_commit), unjudged or state.best_commit
        subject = self._check(tried, commit, state.branch)
        if state.counts["kept"] or state.stop_reason == "target":
            if self._failing.status != "kept":
                return None
        elif unjudged:
            self._adopt(self.run(subject.spec, state), unjudged)
        self._require_agent(subject.spec)
        starting.record(self.project, state, Calibrated(subject.setup))
        if afresh and self._failing.status != "kept":
            starting.record(self.project, state, NightStarted(afresh=True))
        return self._finished_if_passing(self.run(subject.spec, state))

    def start(self, earlier: RunState | None) -> Run:
        remove(self.project.area)
        tried = self._prove(None)
        tried = replace(tried, subject=tried.subject.knowing(base_commit=self._wizard.commit_set_up()))
        self.dialog.step(
            "Git", True, where_it_starts(self.project, users_work(self.project, self.guide.spec_name))
        )
        branch = self._checker.branch(tried.subject.spec, earlier)
        subject = self._check(tried, tried.subject.setup.base_commit, branch)
        self._require_agent(subject.spec)
        self._put_away(earlier)
        backup = "" if self._named else self._wizard.make_backup()
        return self._finished_if_passing(
            self.new_run(subject.spec, Calibrated(subject.setup), branch, backup)
        )

    def _adopt(self, run: Run, commit: str) -> None:
        """Record a candidate whose verdict an interruption cut short."""
        repo, pending = self.project.repo, run.ask(bundles=False)
        candidate = candidate_from(self.project, pending.task.parent, repo.tree_of(commit))
        proposal = Proposal(title=repo("log", "-1", "--no-show-signature", "--format=%s", commit))
        run.decide(pending, Attempt(candidate, proposal, commit, self._failing))

    def _prove(self, commit: str | None) -> Tried:
        """No agent is needed until the commands are known to fail."""
        options = replace(self.options, check_agent=lambda spec: "")
        try:
            return self._wizard.prove(self.read_spec, options, commit=commit, local=self._checker.local).tried
        except NotReady as error:
            if self._named and "## Check" in error.remedy:
                error.remedy += "\nA loop file takes `Allow:`, `Sandbox:` and `Timeout:` lines of its own."
            raise

    def _check(self, tried: Tried, commit: str, branch: str) -> Subject:
        self._failing = self._checker.first(tried, commit, branch)
        self.dialog.step("Check", self._failing.status == "kept", self._failing.reason)
        if self._failing.status not in ("kept", "kept_equal"):
            raise NotReady(
                f"{self._failing.reason}\n{self._failing.output}", "Mend that, then run this again."
            )
        return tried.subject

    def _require_agent(self, spec: Spec) -> None:
        if self._failing.status == "kept":
            return
        for problem in agent_problems(spec, self.options.check_agent, self.dialog):
            self.dialog.step(problem.step, False, problem.brief)
            error = problem.as_error()
            if self._named and "## Agent" in error.remedy:
                error.remedy += "\nA loop file can name its own, with `Provider:` or `Agent command:`."
            raise error

    def _put_away(self, earlier: RunState | None) -> None:
        """A named loop that changed nothing leaves nothing, however often it runs."""
        if not (self._named and earlier and not earlier.experiments):
            archive_run(self.project, self.dialog, earlier)
            return
        repo = self.project.repo
        self.project.store.journal.unlink()
        if not repo.is_checked_out(earlier.branch):
            repo.maybe("update-ref", "-d", f"refs/heads/{earlier.branch}", earlier.base_commit)

    def _finished_if_passing(self, run: Run) -> Run:
        if self._failing.status == "kept" and run.state.stop_reason != "target":
            run.record(RunFinished("target"))
        self.over = is_over(run.state, run.spec.stop)
        return run


def opening_for(wizard: Wizard, request: Request) -> Opening:
    """A closed loop, if the project's improve.md says `goal: pass`."""
    path = wizard.spec_path
    iterates = path.is_file() and objective_for(load_spec(path, require_run=False).check).iterates
    return (ClosedLoop if iterates else Opening)(wizard, request)


def as_it_runs(spec: Spec) -> Spec:
    """A closed loop goes without what only a score gives meaning to, and has a cap on iterations."""
    if not objective_for(spec.check).iterates:
        return spec
    check = replace(spec.check, score=None, guards=(), holdout=None, same=None)
    stop = replace(spec.stop, target=None)
    if stop.rounds is None and stop.budget_s is None:  # A cap on cost never stops an agent that is free.
        stop = replace(stop, rounds=DEFAULT_ROUNDS if stop.cost_usd is None else 10 * DEFAULT_ROUNDS)
    return replace(
        spec, check=check, stop=stop, agent=replace(spec.agent, parallel=1, review="off", search="greedy")
    )
