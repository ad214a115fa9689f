"""The engine's tools, for one proposal. They work on the edits as they stand, and never enter a verdict."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace

from autoimprove.agent.brief import profile_text
from autoimprove.agent.brief_rows import clearly_moved
from autoimprove.agent.candidate import Candidate
from autoimprove.agent.timed_toolbox import TimedToolbox, command_reply
from autoimprove.agent.tools import ToolReply
from autoimprove.engine.pending import PendingExperiment
from autoimprove.engine.run import Run
from autoimprove.errors import AutoimproveError
from autoimprove.journal.verdict import Verdict
from autoimprove.measure import artifacts
from autoimprove.measure.job import Context
from autoimprove.measure.tool_jobs import RunCommand, RunTests
from autoimprove.objectives.evaluator import BestMoved
from autoimprove.system import trees
from autoimprove.text import count, number, one_line, some, with_unit

_EDITS = "Edits so far"
_FIGURES = (
    "score", "baseline_score", "evidence", "confidence", "runs", "metrics", "objectives", "cases", "resources",
    "benchmarks",
)  # fmt: skip


class EngineTools(TimedToolbox):
    """`edits` reads the candidate as it stands."""

    def __init__(self, run: Run, pending: PendingExperiment, edits: Callable[[], Candidate]) -> None:
        super().__init__(run.tool_names, run.cancel)
        self._run, self._pending, self._edits = run, pending, edits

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
        # An agent's own command must never run in the user's files.
        setup = replace(setup, config=replace(setup.config, workspace="isolated"))
        with self._commit() as commit:
            job = RunCommand(
                check=run.spec.check, setup=setup, reference=commit, candidate=commit, command=command
            )
            return command_reply(run.runner.submit(job, self._context))

    @property
    def _context(self) -> Context:
        return Context(self.over, experiment=self._pending.id, seconds=self._pending.seconds)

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
    for verb, names in asdict(verdict.cases).items() if verdict.cases else ():
        lines += [f"{verb.title()}: {some(names, 20)}."] if names else []
    return "\n".join(lines)
