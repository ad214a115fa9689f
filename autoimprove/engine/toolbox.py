"""The engine's tools, for one proposal. They work on the edits as they stand, and never enter a verdict."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace

from autoimprove.agent.brief import profile_text
from autoimprove.agent.brief_rows import clearly_moved
from autoimprove.agent.candidate import Candidate
from autoimprove.agent.tools import TOOLS, ToolReply
from autoimprove.engine.pending import PendingExperiment
from autoimprove.engine.run import Run
from autoimprove.errors import AutoimproveError, Cancelled
from autoimprove.journal.verdict import Verdict
from autoimprove.measure import artifacts
from autoimprove.measure.job import Context
from autoimprove.measure.tool_jobs import RunCommand, RunTests
from autoimprove.objectives.evaluator import BestMoved
from autoimprove.system import clock, trees
from autoimprove.system.background import polling
from autoimprove.system.secrets import redact_within
from autoimprove.text import count, number, one_line, printable, some, with_unit

_LONGEST_OUTPUT = 12_000
_EDITS = "Edits so far"
_FIGURES = (
    "score", "baseline_score", "evidence", "confidence", "runs", "metrics", "objectives", "cases", "resources",
    "benchmarks",
)  # fmt: skip


class EngineTools:
    """`edits` reads the candidate as it stands."""

    def __init__(self, run: Run, pending: PendingExperiment, edits: Callable[[], Candidate]) -> None:
        self._run, self._pending, self._edits = run, pending, edits
        self._over = threading.Event()
        self._one_at_a_time = threading.Lock()
        self.names = run.tool_names

    @contextmanager
    def open(self, seconds: float) -> Iterator[None]:
        """A call in flight is ended when the block does, when the time is up, and when the run stops."""
        self._deadline = clock.now() + seconds
        try:
            yield
        finally:
            self._over.set()
            with self._one_at_a_time:
                pass

    def call(self, name: str, argument: str) -> ToolReply:
        if name not in self.names:
            return ToolReply(
                False, f"There is no tool called {name} here. The tools: {', '.join(self.names) or 'none'}."
            )
        if TOOLS[name].argument and name != "history" and not argument.strip():
            return ToolReply(False, f"{name} needs its {TOOLS[name].argument}.")
        try:
            with self._one_at_a_time, polling(self._watch_the_time, 0.1):
                if self._over.is_set():
                    raise Cancelled
                reply: ToolReply = getattr(self, f"_{name}")(argument)
        except Cancelled:
            return ToolReply(False, "The proposal's time is up.")
        except AutoimproveError as error:
            reply = ToolReply(False, str(error))
        except Exception as error:
            # The agent can go on without this answer, so a full disk or a bad argument must not end its turn.
            reply = ToolReply(False, f"{name} failed: {type(error).__name__}: {one_line(str(error), 300)}")
        return ToolReply(reply.ok, printable(redact_within(reply.text)), redact_within(reply.data))

    def _watch_the_time(self) -> None:
        if self._run.cancel.is_set() or clock.now() > self._deadline:
            self._over.set()

    def _note(self, text: str) -> ToolReply:
        self._run.note(text, self._pending)
        return ToolReply(True, "Noted.")

    def _history(self, path: str) -> ToolReply:
        text = self._run.briefs.history.read(path or "index.md")
        return ToolReply(text is not None, text or f"The history has no {one_line(path)}. See index.md.")

    def _test(self, _: str) -> ToolReply:
        run = self._run
        with self._commit() as commit:
            job = RunTests(
                check=run.spec.check, setup=run.state.setup_for(run.spec), reference=commit, candidate=commit
            )
            failure = run.runner.submit(job, self._context)
        reason, output = (failure.reason, failure.output) if failure else ("", "")
        text = f"Failed: {reason}.\n{output}" if failure else "The checks pass."
        return ToolReply(not failure, text, {"passed": not failure, "reason": reason, "output": output})

    def _measure(self, _: str) -> ToolReply:
        run, best = self._run, self._run.state.best_commit
        try:
            with self._commit(onto=None if self._pending.task.own_line else best) as commit:
                verdict = run.evaluator.estimate(best, commit, self._context)
        except BestMoved:
            return self._measure("")
        figures = {key: value for key, value in asdict(verdict).items() if key in _FIGURES}
        if verdict.evidence is None:
            return ToolReply(False, f"Failed: {verdict.reason}.\n{verdict.output}", figures)
        return ToolReply(True, _estimate_text(verdict, run.state.unit), figures)

    def _profile(self, _: str) -> ToolReply:
        with self._commit() as commit:
            profile = self._run.profiles.take(commit, self._context)
        return ToolReply(not profile.text.startswith("No profile"), profile_text(profile), asdict(profile))

    def _exec(self, command: str) -> ToolReply:
        run, setup = self._run, self._run.state.setup_for(self._run.spec)
        setup = replace(setup, config=setup.config.isolated())
        with self._commit() as commit:
            job = RunCommand(
                check=run.spec.check, setup=setup, reference=commit, candidate=commit, command=command
            )
            done = run.runner.submit(job, self._context)
        # Redacted before it is cut, so that no piece of a key is left at the cut.
        stdout, stderr = (
            redact_within(text[-2 * _LONGEST_OUTPUT :])[-_LONGEST_OUTPUT:]
            for text in (done.stdout, done.stderr)
        )
        text = "\n".join(
            filter(None, (stdout.rstrip(), stderr.rstrip(), "" if done.ok else f"It {done.failure}."))
        )
        return ToolReply(
            done.ok,
            text or "It printed nothing.",
            {"exit_code": done.exit_code, "stdout": stdout, "stderr": stderr},
        )

    @property
    def _context(self) -> Context:
        return Context(self._over, experiment=self._pending.id, seconds=self._pending.seconds)

    @contextmanager
    def _commit(self, onto: str | None = None) -> Iterator[str]:
        """With `onto`, the edits are joined with what other workers have had kept, as for a verdict."""
        run, candidate, repo = self._run, self._edits(), self._run.project.repo
        if candidate.rejection:
            raise AutoimproveError(f"As the edits stand, they would be rejected: {candidate.rejection}.")
        start = self._pending.task.parent
        commit = repo.commit(candidate.tree, candidate.parent, _EDITS) if candidate.tree else candidate.parent
        if onto and onto != start:
            if not (tree := trees.replay(repo, start, commit, onto)):
                raise AutoimproveError(
                    "The edits conflict with another agent's change that was kept meanwhile."
                )
            commit = repo.commit(tree, onto, _EDITS)
        if commit == candidate.parent:
            yield commit
            return
        trees.hold(repo, commit)
        try:
            yield commit
        finally:
            if run.spec.check.artifacts:
                artifacts.discard(run.project, commit)


def _estimate_text(verdict: Verdict, unit: str | None) -> str:
    score, best = with_unit(verdict.score, unit), with_unit(verdict.baseline_score, unit)
    result = f"It scores {score} against the best's {best}, in {count(verdict.runs, 'run')}"
    if verdict.confidence is not None:
        result += f", which is {abs(verdict.confidence):.1f} times one run's noise"
    lines = [f"{result}.", f"The evidence so far: {verdict.evidence}. The verdict will rest on fresh runs."]
    if metrics := [f"{name} {number(value)}" for name, value in verdict.metrics.items()]:
        lines.append(f"Metrics: {some(metrics, 20)}.")
    if moved := clearly_moved(verdict.benchmarks):
        lines.append(f"Gains by benchmark: {some(moved, 20)}.")
    for verb, names in vars(verdict.cases).items() if verdict.cases else ():
        lines += [f"{verb.title()}: {some(names, 20)}."] if names else []
    return "\n".join(lines)
