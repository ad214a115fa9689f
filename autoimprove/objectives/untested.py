"""TEMPORARY: use autoimprove.measure.untested."""

from dataclasses import replace
from typing import Any

from autoimprove.journal.baseline import Baseline
from autoimprove.measure.untested import untested_lines


def with_untested_lines(
    verdict: Any, repo: Any, runner: Any, check: Any, setup: Any, commits: Any, context: Any
) -> Any:
    found = untested_lines(repo, runner, check, setup, commits, Baseline(), context)
    return replace(verdict, untested=found.own, all_untested=found.overall, coverage_failure=found.failure)
