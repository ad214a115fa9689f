"""`goal: pass`: exit statuses decide. A pass is `kept`, and a failure is carried forward as `kept_equal`."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from autoimprove.execute.completed import Completed
from autoimprove.journal.setup import Setup
from autoimprove.journal.verdict import KEPT, Verdict
from autoimprove.measure.checkout_pair import CheckoutPair, fresh_seed
from autoimprove.measure.job import Context, Runner
from autoimprove.measure.sample import Failure
from autoimprove.measure.trial import Trial, try_run, try_test
from autoimprove.objectives.checks import VerdictJob
from autoimprove.objectives.evaluator import Evaluator
from autoimprove.spec.model import Check
from autoimprove.text import one_line, some


class PassFail(Evaluator):
    """`failing` is what `check_commit` said of the commit that the next iteration starts from."""

    brief_template = "loops/brief.md"
    serial = True

    def __init__(self, check_commit: Callable[[str, Context], Verdict], failing: Verdict) -> None:
        self._check_commit = check_commit
        self._failing = failing

    def evaluate(self, reference: str, candidate: str, context: Context) -> Verdict:
        verdict = self._check_commit(candidate, context)
        if verdict.status in KEPT:
            self._failing = verdict
        return verdict

    def check(self, commit: str, context: Context) -> Verdict:
        return Verdict("kept", "a commit that fails is what an iteration starts from")

    def brief_values(self) -> dict[str, object]:
        return {"failing": self._failing}


@dataclass(frozen=True)
class LocalCheck:
    """A commit passes if the commands do, and do so again in a clean checkout."""

    runner: Runner
    check: Check
    setup: Setup

    def __call__(self, commit: str, context: Context) -> Verdict:
        context.phase("checking")
        verdict = self._submit(RunCommands, commit, context)
        return self.repeat(commit, context) if verdict.status == "kept" else verdict

    def repeat(self, commit: str, context: Context) -> Verdict:
        context.phase("repeating in a clean checkout")
        verdict = self._submit(RunCommandsClean, commit, context)
        passed = verdict.status == "kept"
        how = (
            "it passed, and again in a clean checkout"
            if passed
            else "it passed once, but in a clean checkout "
        )
        return replace(verdict, reason=how + verdict.reason, runs=2)

    def _submit(self, kind: "type[RunCommands]", commit: str, context: Context) -> Verdict:
        job = kind(check=self.check, setup=self.setup, reference=commit, candidate=commit)
        return self.runner.submit(job, replace(context, phase=lambda phase: None))


@dataclass(frozen=True, kw_only=True)
class RunCommands(VerdictJob):
    def perform(self, checkouts: CheckoutPair, context: Context) -> Verdict:
        tested = try_test(checkouts, fresh_seed())
        if failure := first_failure(checkouts, tested):
            return replace(verdict_on(failure), runs=1)
        before = checkouts.tester.baseline
        if before and (evaded := before.tests.evaded_in(tested.tests)):
            return Verdict("test_failed", f"the command passes only because {evaded}", runs=1)
        return Verdict("kept", "", runs=1)


class RunCommandsClean(RunCommands):
    clean = True


def first_failure(checkouts: CheckoutPair, tested: Trial | None = None) -> Failure | None:
    trials = [tested or try_test(checkouts, fresh_seed())]
    if checkouts.check.run and not trials[0].failure:
        trials.append(try_run(checkouts, fresh_seed()))
    failure, rewritten = trials[-1].failure, {path for each in trials for path in each.rewritten}
    if tampered := sorted(rewritten.difference(checkouts.setup.config.rewritten)):
        names = some([checkouts.project.from_root(path) for path in tampered])
        return Failure("rejected", f"protected files were rewritten while the command ran: {names}")
    return failure


def verdict_on(failure: Failure) -> Verdict:
    if failure.status == "rejected" or failure.reason.startswith("setup") or not failure.completed:
        return Verdict(failure.status, failure.reason, output=failure.output)
    return Verdict("kept_equal", how_it_failed(failure.completed), output=failure.output)


def how_it_failed(done: Completed) -> str:
    """With the last line, where checkers print their count."""
    last = one_line((done.stdout.strip() or done.stderr.strip()).rpartition("\n")[2].strip("=- "), 80)
    how = done.failure if done.ended or done.exit_code < 0 else f"exit {done.exit_code}"
    return f"{how}: {last}" if last else how
