"""The changed lines that neither `test`, `same` nor `run` executes. These executions are never timed."""

import math
import posixpath
import re
from dataclasses import dataclass, field
from pathlib import Path

from autoimprove.execute import process
from autoimprove.execute.checkout import Checkout
from autoimprove.journal.baseline import Baseline
from autoimprove.journal.setup import Setup
from autoimprove.measure.checkout_pair import CheckoutPair, fresh_seed
from autoimprove.measure.job import CheckJob, Context, Runner
from autoimprove.measure.line_coverage import missed_in_lcov, missed_in_node, missed_in_python
from autoimprove.measure.probes import findings_folder, with_python_probe
from autoimprove.measure.sample import Failure
from autoimprove.spec.languages import JAVASCRIPT
from autoimprove.spec.model import Check
from autoimprove.system.git import Repository

# By path from the repository's root.
Lines = dict[str, set[int]]

_HUNK = re.compile(rb"^@@ -\S+ \+(\d+)(?:,(\d+))? @@", re.M)
_MOST_FILES = 100
_LCOV = "lcov.info"
_TRACING_SLOWDOWN = 2


@dataclass(frozen=True)
class Untested:
    """By path from the repository's root, the lines that no check runs."""

    # Of the candidate's own change, and of all since the baseline.
    own: dict[str, list[int]] = field(default_factory=dict)
    overall: dict[str, list[int]] = field(default_factory=dict)
    # Why they could not be looked for.
    failure: str = ""


@dataclass(frozen=True, kw_only=True)
class FindUntested(CheckJob[Lines]):
    """Of the `changed` lines. A file of which nothing is known is left out."""

    changed: Lines
    # What one execution of `run` costs, in seconds.
    run_s: float

    def perform(self, checkouts: CheckoutPair, context: Context) -> Lines:
        context.phase("looking for untested lines")
        check = self.check
        trees = checkouts.tree("candidate"), checkouts.tree("baseline")
        key = "untested", *trees, check.coverage, check.same, check.run
        if checkouts.shared or (missed := checkouts.results.get(Lines, *key)) is None:
            checkouts.prepare("candidate", fresh_seed())
            with checkouts.seconds.step("coverage"), findings_folder() as findings:
                missed = self._trace(checkouts, findings)
            checkouts.results.put(missed, *key)
        return missed

    def _trace(self, checkouts: CheckoutPair, findings: Path) -> Lines:
        """The cheapest command goes first, and none runs once every changed line has."""
        check, checkout = self.check, checkouts.checkout("candidate")
        if check.coverage:
            lcov = {"AUTOIMPROVE_LCOV": str(findings / _LCOV)}
            _run(checkouts, "coverage", check.coverage, lcov, findings)
        traced = {
            "AUTOIMPROVE_TRACED": "/".join(map(posixpath.basename, self.changed)),
            "NODE_V8_COVERAGE": str(findings),
        }
        for label in ("same", "run", "test") if self.run_s < checkouts.test_s else ("test", "same", "run"):
            is_open = any(
                _is_derived(path) and self._missed(path, checkout, findings) != set() for path in self.changed
            )
            if is_open and (command := getattr(check, label)):
                _run(
                    checkouts, label, with_python_probe(command, "line_coverage", findings), traced, findings
                )
        return {path: lines for path in self.changed if (lines := self._missed(path, checkout, findings))}

    def _missed(self, path: str, checkout: Checkout, findings: Path) -> set[int] | None:
        file = checkout.root / path
        said = [missed_in_lcov(file, findings / _LCOV, checkout.path)]
        if _is_derived(path):
            said.append((missed_in_python if path.endswith(".py") else missed_in_node)(file, findings))
        known = [each for each in said if each is not None]
        return self.changed[path].intersection(*known) if known else None


def _run(checkouts: CheckoutPair, label: str, command: str, env: dict[str, str], findings: Path) -> None:
    done = checkouts.commands("candidate").execute(
        label, process.bash(command), fresh_seed(), env=env, writable=[findings], slowdown=_TRACING_SLOWDOWN
    )
    if not done.ok:
        raise Failure("error", f"`{label}` {done.failure} while its coverage was taken", done)


def untested_lines(
    repo: Repository,
    runner: Runner,
    check: Check,
    setup: Setup,
    commits: tuple[str, str],
    baseline: Baseline,
    context: Context,
) -> Untested:
    """`commits` are the best and the candidate that is about to replace it."""
    best, candidate = commits
    if check.coverage == "off" or not (changed := added_lines(repo, setup.base_commit, candidate, check)):
        return Untested()
    job = FindUntested(
        check=check,
        setup=setup,
        reference=best,
        candidate=candidate,
        changed=changed,
        run_s=baseline.noise.run_s if baseline.noise and not baseline.run_usd else math.inf,
    )
    if isinstance(missed := runner.submit(job, context), Failure):
        context.notice(f"Untested lines were not looked for: {missed.reason}.")
        return Untested(failure=missed.reason)
    added = added_lines(repo, best, candidate, check) if missed else {}
    own = {path: lines & added.get(path, set()) for path, lines in missed.items()}
    return Untested(
        {path: sorted(lines) for path, lines in own.items() if lines},
        {path: sorted(lines) for path, lines in missed.items()},
    )


def added_lines(repo: Repository, old: str, new: str, check: Check) -> Lines:
    """In the files whose coverage can be known. A renamed file counts only its edits."""
    rows = iter(repo.fields("diff-tree", "-r", "-z", "-M", "--name-status", old, new))
    found: Lines = {}
    for status in rows:
        paths = [next(rows) for _ in range(2 if status[0] == "R" else 1)]
        if status != "D" and (check.coverage or _is_derived(paths[-1])) and len(found) < _MOST_FILES:
            hunks = _HUNK.findall(
                repo.raw("diff-tree", "-p", "-M", "-U0", "--no-ext-diff", old, new, "--", *paths)
            )
            found[paths[-1]] = {int(start) + step for start, size in hunks for step in range(int(size or 1))}
    return {path: lines for path, lines in found.items() if lines}


def _is_derived(path: str) -> bool:
    return path.endswith((".py", *JAVASCRIPT))
