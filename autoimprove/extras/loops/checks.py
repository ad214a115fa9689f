"""Deciding whether a commit passes."""

from typing import Protocol

from autoimprove.journal.state import RunState
from autoimprove.journal.verdict import Verdict
from autoimprove.measure.job import Context
from autoimprove.measure.local_runner import LocalRunner
from autoimprove.objectives.pass_fail import LocalCheck, verdict_on
from autoimprove.readiness.try_out import Tried
from autoimprove.readiness.waiting import context_for
from autoimprove.spec.model import Spec
from autoimprove.text import slug


class Checker(Protocol):
    """A verdict is `kept` for a pass, and `kept_equal` for a failure that the next iteration builds on."""

    # Whether the commands run on this machine, where readiness can try them.
    local: bool

    def branch(self, spec: Spec, earlier: RunState | None) -> str:
        """The name wanted for a new run's branch."""

    def unjudged(self, state: RunState) -> str | None:
        """A candidate that an interrupted run published, and so has to build on."""

    def first(self, tried: Tried, commit: str, branch: str) -> Verdict:
        """The verdict on the commit that the loop goes on from, where a person may still be asked something."""

    def check(self, commit: str, context: Context) -> Verdict: ...


class LocalChecker:
    local = True

    def __init__(self, prefix: str = "") -> None:
        self._prefix = prefix

    def branch(self, spec: Spec, earlier: RunState | None) -> str:
        return f"autoimprove/{self._prefix}{slug(spec.name, 'run')}"

    def unjudged(self, state: RunState) -> str | None:
        return None

    def first(self, tried: Tried, commit: str, branch: str) -> Verdict:
        subject = tried.subject
        self._check = LocalCheck(LocalRunner(subject.project), subject.check, subject.setup)
        if commit != subject.setup.base_commit:
            return self._check(commit, context_for(subject.reporter))
        if failure := next(iter(tried.failures.values()), None):
            return verdict_on(failure)
        return self._check.repeat(commit, context_for(subject.reporter))

    def check(self, commit: str, context: Context) -> Verdict:
        return self._check(commit, context)
