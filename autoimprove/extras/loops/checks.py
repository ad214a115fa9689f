"""Deciding whether a commit passes."""

import re
from typing import Protocol

from autoimprove.journal.setup import Setup
from autoimprove.journal.state import RunState
from autoimprove.measure.job import Context
from autoimprove.measure.local_runner import LocalRunner
from autoimprove.objectives.evaluator import Verdict
from autoimprove.objectives.pass_fail import LocalCheck, verdict_on
from autoimprove.readiness.try_out import not_ready, try_out
from autoimprove.readiness.waiting import context_for
from autoimprove.spec.model import Spec
from autoimprove.text import slug
from autoimprove.wizard.guide import Guide

_MISSING_TOOL = re.compile(
    r"(?m)^bash: line \d+: \S+: command not found$|^\S*python[\d.]*: No module named \S+$"
)


class Checker(Protocol):
    """A verdict is `kept` for a pass, and `kept_equal` for a failure that the next iteration builds on."""

    def branch(self, spec: Spec, earlier: RunState | None) -> str:
        """The name wanted for a new run's branch."""

    def unjudged(self, state: RunState) -> str | None:
        """A candidate that an interrupted run published, and so has to build on."""

    def first(self, spec: Spec, setup: Setup, branch: str) -> tuple[Setup, Verdict]:
        """Check the plan's commit, where a person may still be asked something."""

    def check(self, commit: str, context: Context) -> Verdict: ...


class LocalChecker:
    def __init__(self, guide: Guide, prefix: str = "") -> None:
        self._guide = guide
        self._prefix = prefix

    def branch(self, spec: Spec, earlier: RunState | None) -> str:
        return f"autoimprove/{self._prefix}{slug(spec.name, 'run')}"

    def unjudged(self, state: RunState) -> str | None:
        return None

    def first(self, spec: Spec, setup: Setup, branch: str) -> tuple[Setup, Verdict]:
        tried = try_out(self._guide, spec, setup)
        self._check = LocalCheck(LocalRunner(self._guide.project), spec.check, tried.setup)
        if not (failure := tried.test_failure or tried.run_failure):
            return tried.setup, self._check.repeat(setup.base_commit, context_for(self._guide.dialog))
        if failure.completed and _MISSING_TOOL.search(failure.completed.stderr):
            raise not_ready(failure, "No edit would mend that. Install the tool, or correct the command.")
        return tried.setup, verdict_on(failure)

    def check(self, commit: str, context: Context) -> Verdict:
        return self._check(commit, context)
