"""Trying commands that have never been seen to work. They may yet build anything, so nothing is undone."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from autoimprove.execute.checkout import Checkout
from autoimprove.execute.completed import Completed
from autoimprove.measure.checkout_pair import CheckoutPair
from autoimprove.measure.commands import Commands, rewritten_since
from autoimprove.measure.sample import Failure, Sample
from autoimprove.measure.testing import failure_of
from autoimprove.measure.tests import Tests
from autoimprove.spec.model import Check
from autoimprove.system.checkout_config import is_tool_cache

# What tests leave behind that no benchmark needs.
_REPORTS = re.compile(
    r"\.git|\.coverage.*|htmlcov|coverage|\.nyc_output|\.benchmarks|\.vite|\.vite-temp|\.eslintcache"
    r"|.*\.log|(junit|coverage|test-results).*\.xml"
)
_BUILD_TOOL = re.compile(
    r"\b(g?make|ninja|cmake|meson|bazel|just|turbo|nx|tsc|gradlew?|mvnw?|dotnet|cargo|zig)\b"
)
_BUILDS_ITSELF = re.compile(r"(\w+=\S+ +)*(cargo (run|bench)|go (run|test))\b[^;&|]*")


@dataclass(frozen=True)
class Trial:
    # None where there is no such command, or it was never reached.
    completed: Completed | None = None
    failure: Failure | None = None
    # The watched files that it rewrote, even if it put them back.
    rewritten: frozenset[str] = frozenset()
    tests: Tests = field(default_factory=Tests)
    sample: Sample | None = None
    # Whether `test` may make something that `run` needs, so that no sample can be taken before it.
    builds: bool = True


def try_build(checkouts: CheckoutPair, seed: int, watch: Sequence[Path] = ()) -> Trial:
    return _try(checkouts, watch, lambda commands: Trial(commands.build(seed)))


def try_test(checkouts: CheckoutPair, seed: int, watch: Sequence[Path] = ()) -> Trial:
    """After `build`, if that is still due. The unchanged code's result is kept for the run."""

    def test(commands: Commands) -> Trial:
        commands.build(seed)
        checkout, trial = commands.checkout, Trial(builds=False)
        if checkouts.check.test:
            before = _files_in(checkout)
            unchanged = checkouts.commit("candidate") == checkouts.setup.base_commit and not checkouts.holdout
            run = checkouts.tester.run_baseline if unchanged else checkouts.tester.run
            done, tests = run(commands, seed)
            if not done.ok:
                return Trial(done, failure_of(done, tests, seed), tests=tests)
            trial = Trial(done, tests=tests, builds=_test_builds(checkouts, checkout, before))
        checkout.mark_tested()
        return trial

    return _try(checkouts, watch, test)


def try_run(checkouts: CheckoutPair, seed: int, watch: Sequence[Path] = ()) -> Trial:
    """One sample, after `build` if that is still due."""

    def run(commands: Commands) -> Trial:
        commands.build(seed)
        done = commands.metered(checkouts.sample_name, seed)
        return Trial(done, sample=checkouts.read("candidate", seed, done, commands))

    return _try(checkouts, watch, run)


def _try(checkouts: CheckoutPair, watch: Sequence[Path], attempt: Callable[[Commands], Trial]) -> Trial:
    try:
        commands = replace(checkouts.commands("candidate"), undo=False, watch=watch)
    except Failure as failure:
        return Trial(failure.completed, failure)
    stamps = commands.checkout.stamps(checkouts.setup.watched)
    try:
        trial = attempt(commands)
    except Failure as failure:
        trial = Trial(failure.completed, failure)
    return replace(trial, rewritten=rewritten_since(stamps, commands.checkout))


def _test_builds(checkouts: CheckoutPair, checkout: Checkout, before: dict[str, int]) -> bool:
    """In doubt, True: a sample taken from an earlier commit's build would measure the wrong code."""
    check = checkouts.check
    if checkout.shared or any(grant.kind == "write" for grant in checkout.config.allow):
        return True
    if _BUILDS_ITSELF.fullmatch(check.run or "") and not check.holdout:
        return False
    # A checkout that was tested before may have nothing left to build, so a yes is remembered.
    if _files_in(checkout) != before or _rebuilds_what_setup_made(check):
        checkouts.results.put(True, "test builds")
        return True
    return bool(checkouts.results.get(bool, "test builds"))


def _rebuilds_what_setup_made(check: Check) -> bool:
    """After `setup: make`, `make test` writes nothing on the unchanged code, and builds after any edit."""
    return bool(check.setup and _BUILD_TOOL.search(check.setup) and not check.build)


def _files_in(checkout: Checkout) -> dict[str, int]:
    """Each file's change time. The user's own checkout is not searched."""
    found = {}
    for folder, folders, names in os.walk(checkout.root) if not checkout.shared else ():
        folders[:] = [name for name in folders if _matters(name)]
        for name in filter(_matters, names):
            found[f"{folder}/{name}"] = Path(folder, name).lstat().st_ctime_ns
    return found


def _matters(name: str) -> bool:
    return not is_tool_cache(name) and not _REPORTS.fullmatch(name)
