"""Readiness for a closed loop: confirm, check once, and journal a run that is new or goes on."""

from dataclasses import replace

from autoimprove.agent.joining import candidate_from
from autoimprove.agent.provider import Proposal
from autoimprove.clients.opening import Opening, Request
from autoimprove.engine.housekeeping import archive_run
from autoimprove.engine.pending import Attempt
from autoimprove.engine.resuming import require_same_score
from autoimprove.engine.run import Parts, Run
from autoimprove.engine.stopping import is_over
from autoimprove.errors import AutoimproveError, NotReady
from autoimprove.extras.loops.checks import Checker, LocalChecker
from autoimprove.extras.loops.definition import DEFAULT_ROUNDS
from autoimprove.journal.records import Calibrated, RunFinished
from autoimprove.journal.settings import settings_of
from autoimprove.journal.setup import Setup
from autoimprove.journal.state import RunState
from autoimprove.objectives.evaluator import Verdict
from autoimprove.objectives.pass_fail import PassFail
from autoimprove.readiness import needs
from autoimprove.readiness.git_step import choose_base_commit, make_backup
from autoimprove.readiness.readiness import announce_agent, first_setup
from autoimprove.readiness.scope_step import lock_scope
from autoimprove.spec.goal import Stop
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
        self.guide = guide = wizard.guide
        self._named = named
        self._checker = checker or LocalChecker(guide, "loop-" if named else "")
        self._failing = Verdict("kept_equal", "")

    def read_spec(self) -> Spec:
        return _closed(self._as_written())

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
        given: dict[str, object] = {"score": check.score, "guard": check.guards, "holdout": check.holdout}
        given |= {"target": written.stop.target is not None, "parallel": written.agent.parallel > 1}
        given |= {"same": check.same, "review": written.agent.review, "search": written.agent.search}
        if unused := [f"`{key}`" for key, value in given.items() if value]:
            dialog.warn(f"With `goal: pass` the exit status alone decides, so {some(unused)} has no effect.")

    def _goes_on(self, spec: Spec, earlier: RunState) -> bool:
        """Whether the earlier run is about the same commands and the same code."""
        project, repo = self.project, self.project.repo
        if earlier.goal != "pass":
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
        if not self._named and state.stop_reason != "target" and is_over(state, spec.stop):
            self.over = True
            return self.run(spec, state)
        spec, setup = self._setup(state.base_commit)
        if self._named:
            choose_base_commit(self.guide, allow_dirty=self.options.allow_dirty, count_untracked=True)
        if state.experiments:
            self.dialog.step(
                "Resume", True, f"{count(len(state.experiments), 'iteration')} so far, on {state.branch}"
            )
        unjudged = self._checker.unjudged(state)
        setup = self._check(spec, replace(setup, base_commit=unjudged or state.best_commit), state.branch)
        if state.counts["kept"] or state.stop_reason == "target":
            if self._failing.status != "kept":
                return None
        elif unjudged:
            self._adopt(self.run(spec, state), unjudged)
        if self._named:
            spec = replace(spec, stop=_on_top_of(spec.stop, state))
        self._require_agent(spec)
        run = self.run(spec, state)
        run.record(Calibrated(replace(setup, base_commit=state.base_commit)))
        return self._finished_if_passing(run)

    def start(self, earlier: RunState | None) -> Run:
        remove(self.project.area)
        # Uncommitted work goes first: it would otherwise show up as a scope with files missing.
        base = choose_base_commit(self.guide, allow_dirty=self.options.allow_dirty, count_untracked=True)
        spec, setup = self._setup(base)
        branch = self._checker.branch(spec, earlier)
        setup = self._check(spec, setup, branch)
        self._require_agent(spec)
        self._put_away(earlier)
        backup = "" if self._named else make_backup(self.project, base)
        return self._finished_if_passing(self.new_run(spec, Calibrated(setup), branch, backup))

    def _adopt(self, run: Run, commit: str) -> None:
        """Record a candidate whose verdict an interruption cut short."""
        repo, pending = self.project.repo, run.ask(bundles=False)
        candidate = candidate_from(self.project, pending.task.parent, repo.tree_of(commit))
        proposal = Proposal(title=repo("log", "-1", "--no-show-signature", "--format=%s", commit))
        run.decide(pending, Attempt(candidate, proposal, commit, self._failing))

    def _setup(self, base: str) -> tuple[Spec, Setup]:
        while not (locked := lock_scope(self.guide, spec := self.read_spec(), base)):
            pass
        setup = first_setup(self.guide, spec, *locked)
        # Ahead of an editable install, which would check the user's checkout whatever the agent did.
        return spec, replace(
            setup, config=replace(setup.config, python_path=needs.import_roots(self.project))
        )

    def _check(self, spec: Spec, setup: Setup, branch: str) -> Setup:
        setup, self._failing = self._checker.first(spec, setup, branch)
        self.dialog.step("Check", self._failing.status == "kept", self._failing.reason)
        if self._failing.status not in ("kept", "kept_equal"):
            raise NotReady(
                f"{self._failing.reason}\n{self._failing.output}", "Mend that, then run this again."
            )
        return setup

    def _require_agent(self, spec: Spec) -> None:
        if self._failing.status == "kept":
            return
        try:
            announce_agent(self.guide, spec, self.options.check_agent)
        except AutoimproveError as error:
            if self._named and "## Agent" in error.remedy:
                error.remedy += "\nA loop file can name its own, with `Provider:` or `Agent command:`."
            raise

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
    passing = (
        wizard.spec_path.is_file() and load_spec(wizard.spec_path, require_run=False).check.goal == "pass"
    )
    return (ClosedLoop if passing else Opening)(wizard, request)


def _closed(spec: Spec) -> Spec:
    """Without what only a score gives meaning to, and with a cap on iterations."""
    check = replace(
        spec.check, score=None if spec.check.judged else spec.check.score, guards=(), holdout=None, same=None
    )
    stop = replace(spec.stop, target=None)
    if stop.rounds is None and stop.budget_s is None:  # A cap on cost never stops an agent that is free.
        stop = replace(stop, rounds=DEFAULT_ROUNDS if stop.cost_usd is None else 10 * DEFAULT_ROUNDS)
    return replace(
        spec, check=check, stop=stop, agent=replace(spec.agent, parallel=1, review=None, search="greedy")
    )


def _on_top_of(caps: Stop, state: RunState) -> Stop:
    """A named loop's caps are for one start, where improve.md's are for the whole run."""
    return replace(
        caps,
        rounds=caps.rounds and caps.rounds + len(state.experiments),
        cost_usd=caps.cost_usd and caps.cost_usd + (state.cost_usd or 0.0),
        budget_s=caps.budget_s and caps.budget_s + state.duration_s,
    )
