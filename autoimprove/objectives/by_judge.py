"""`score: judge`: a separate model compares old and new, blind and in both orders."""

import re
import secrets
from dataclasses import replace

from autoimprove.execute.checkouts import kind_of
from autoimprove.journal.setup import Setup
from autoimprove.journal.verdict import Verdict
from autoimprove.measure.job import Context, Runner
from autoimprove.objectives.checks import CheckOnce
from autoimprove.objectives.evaluator import Ask, Evaluator
from autoimprove.spec.model import Spec
from autoimprove.system.git import Entry
from autoimprove.system.project import Project
from autoimprove.system.resources import render
from autoimprove.system.secrets import redact

COMPARISONS = 6
_MOST_CHARACTERS = 200_000
_VERDICT = re.compile(r"^[\s*`#>_]*WINNER[\s*`_]*:[\s*`_]*(?:VERSION\s+)?(A|B|TIE)\b", re.I | re.M)


class ByJudge(Evaluator):
    def __init__(self, project: Project, spec: Spec, setup: Setup, runner: Runner, ask: Ask) -> None:
        self._project, self._spec, self._setup, self._runner, self._ask = project, spec, setup, runner, ask

    @property
    def serial(self) -> bool:
        return self._runner.serial(kind_of(self._setup.config).shared)

    def evaluate(self, reference: str, candidate: str, context: Context) -> Verdict:
        tested = self.check(candidate, context, afresh=False)
        return self._judge(reference, candidate, tested, context) if tested.status == "kept" else tested

    def estimate(self, reference: str, candidate: str, context: Context) -> Verdict:
        return self.check(candidate, context, afresh=False)

    def check(self, commit: str, context: Context, *, afresh: bool = True) -> Verdict:
        base = self._setup.base_commit
        job = CheckOnce(
            check=self._spec.check, setup=self._setup, reference=base, candidate=commit, afresh=afresh
        )
        return self._runner.submit(job, context)

    def _judge(self, best: str, candidate: str, tested: Verdict, context: Context) -> Verdict:
        """Keep a candidate only if it wins every comparison."""
        project, instructions = self._project, self._spec.instructions
        changes = project.repo.changes(best, candidate)
        old = [(project.from_root(change.path), _text(project, change.old)) for change in changes]
        new = [(project.from_root(change.path), _text(project, change.new)) for change in changes]
        if sum(len(text) for _, text in old + new) > _MOST_CHARACTERS:
            return replace(
                tested, status="error", reason="the changed files are too long for the judge to read"
            )
        for done in range(COMPARISONS):
            new_label, versions = ("A", (new, old)) if done % 2 else ("B", (old, new))
            labelled = list(zip("AB", versions, strict=True))
            prompt = render(
                "judge.md", instructions=instructions, versions=labelled, fence=secrets.token_hex(4)
            )
            if (answer := self._ask(redact(prompt), context)) is None:
                return replace(
                    tested, status="discarded", reason="the cost cap was reached before the judge finished"
                )
            if not (verdicts := _VERDICT.findall(answer)):
                return replace(
                    tested, status="error", reason="the judge gave no verdict", output=answer[-1000:]
                )
            if (winner := verdicts[-1].upper()) != new_label:
                how = "a tie" if winner == "TIE" else "a split" if done else "the old version is better"
                return replace(
                    tested, status="discarded", reason=f"model-judged: {how}", output=answer[-1000:]
                )
        return replace(
            tested, reason=f"model-judged: better in {COMPARISONS} of {COMPARISONS} blind comparisons"
        )


def _text(project: Project, entry: Entry | None) -> str:
    return project.repo.read_blob(entry.oid).decode(errors="replace") if entry else "(no such file)"
