"""The changed lines that neither `test`, `same` nor `run` executes. These executions are never timed."""

import posixpath
import re
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from autoimprove.execute import process
from autoimprove.journal.setup import Setup
from autoimprove.measure.checkout_pair import CheckoutPair, fresh_seed
from autoimprove.measure.job import Context, Job, Runner
from autoimprove.measure.line_coverage import missed_in_lcov, missed_in_node, missed_in_python
from autoimprove.measure.probes import python_probe, with_probe
from autoimprove.measure.sample import Failure
from autoimprove.objectives.evaluator import Verdict
from autoimprove.spec.languages import JAVASCRIPT
from autoimprove.spec.model import Check
from autoimprove.system.git import Repository

# By path from the repository's root.
Lines = dict[str, set[int]]

_HUNK = re.compile(rb"^@@ -\S+ \+(\d+)(?:,(\d+))? @@", re.M)
_MOST_FILES = 100
_TRACING_SLOWDOWN = 2


@dataclass(frozen=True, kw_only=True)
class FindUntested(Job[Lines]):
    """Of the `changed` lines. A file of which nothing is known is left out."""

    changed: Lines
    probe: str

    def perform(self, checkouts: CheckoutPair, context: Context) -> Lines:
        context.phase("looking for untested lines")
        check, left = self.check, self.changed
        checkouts.prepare("candidate", fresh_seed())
        checkout = checkouts.checkout("candidate")
        with tempfile.TemporaryDirectory(prefix="autoimprove-") as name:
            findings, lcov = Path(name).resolve(), Path(name, "lcov.info")
            env = with_probe(self.probe, findings, checkout) | {
                "AUTOIMPROVE_TRACED": "/".join(map(posixpath.basename, left)),
                "NODE_V8_COVERAGE": name,
            }

            def run(label: str, command: str, env: dict[str, str]) -> None:
                argv = process.bash(command)
                done = checkouts.execute(
                    "candidate",
                    label,
                    argv,
                    fresh_seed(),
                    role="sample" if label == "run" else "check",
                    env=env,
                    writable=[findings],
                    slowdown=_TRACING_SLOWDOWN,
                )
                if not done.ok:
                    raise Failure("error", f"`{label}` {done.failure} while its coverage was taken", done)

            def missed(path: str) -> set[int] | None:
                file = checkout.root / path
                derive = (
                    missed_in_python
                    if path.endswith(".py")
                    else missed_in_node
                    if path.endswith(JAVASCRIPT)
                    else None
                )
                said = [missed_in_lcov(file, lcov, checkout.path), derive and derive(file, findings)]
                known = [each for each in said if each is not None]
                return set.intersection(left[path], *known) if known else None

            try:
                if check.coverage:
                    run("coverage", check.coverage, {"AUTOIMPROVE_LCOV": str(lcov)})
                for label in ("test", "same", "run"):
                    open_files = [path for path in left if _is_derived(path) and missed(path) != set()]
                    if open_files and (command := getattr(check, label)):
                        run(label, command, env)
            except Failure as failure:
                context.notice(f"Untested lines were not looked for: {failure.reason}.")
                return {}
            return {path: lines for path in left if (lines := missed(path))}

    def failed(self, failure: Failure) -> Lines:
        return {}


def with_untested_lines(
    verdict: Verdict,
    repo: Repository,
    runner: Runner,
    check: Check,
    setup: Setup,
    commits: tuple[str, str],
    context: Context,
) -> Verdict:
    """`commits` are the best and the candidate that is about to replace it."""
    best, candidate = commits
    if check.coverage == "off" or not (changed := added_lines(repo, setup.base_commit, candidate, check)):
        return verdict
    job = FindUntested(
        check=check,
        setup=setup,
        reference=best,
        candidate=candidate,
        changed=changed,
        probe=python_probe("line_coverage"),
    )
    missed = runner.submit(job, context)
    own = added_lines(repo, best, candidate, check) if missed else {}
    return replace(
        verdict,
        untested={
            path: sorted(both) for path, lines in missed.items() if (both := lines & own.get(path, set()))
        },
        all_untested={path: sorted(lines) for path, lines in missed.items()},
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
