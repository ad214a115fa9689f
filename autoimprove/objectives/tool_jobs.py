"""TEMPORARY: use autoimprove.measure.tool_jobs."""

from typing import Any

from autoimprove.journal.verdict import Verdict
from autoimprove.measure import tool_jobs as moved
from autoimprove.measure.tool_jobs import RunCommand

__all__ = ["RunCommand", "RunTests"]


class RunTests(moved.RunTests):
    def perform(self, checkouts: Any, context: Any) -> Any:
        super().perform(checkouts, context)
        return Verdict("kept", "")

    def failed(self, failure: Any) -> Any:
        return Verdict(failure.status, failure.reason, output=failure.output)
