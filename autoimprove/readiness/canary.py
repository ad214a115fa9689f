"""Proving that the commands execute the workspace's files, by breaking those files on purpose."""

import math
import posixpath
import secrets
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from autoimprove.execute import executors
from autoimprove.execute.process import bash
from autoimprove.measure.sample import Failure
from autoimprove.readiness import mutants
from autoimprove.readiness.subject import Subject
from autoimprove.readiness.try_out import SEED, Tried, score_again, try_out
from autoimprove.system.git import nul_separated
from autoimprove.system.manifests import is_manifest

# For each command that did not notice: whether it at least read a broken file. None where that cannot be told.
Blind = dict[str, bool | None]
# A command that takes this many times as long is waiting for the broken code, as for a server that never starts.
_HUNG = 15


@dataclass(frozen=True)
class CanaryResult:
    # The unchanged code's try-out, under any repairs.
    tried: Tried
    blind: Blind
    repairs: tuple[str, ...] = ()
    noticed: tuple[str, ...] = ()


class Canary:
    def __init__(self, tried: Tried) -> None:
        self._tried, self._subject = tried, tried.subject
        files = [path for path in self._subject.scope.files if path in self._subject.entries]
        if self._subject.check.setup:
            # A broken manifest would fail `setup`, which says nothing about `run`.
            files = [path for path in files if not is_manifest(path)] or files
        filtered = self._filtered(files)
        self.files = [path for path in files if path not in filtered or mutants.raising(path)]

    def probe(self) -> CanaryResult:
        """Only commands that work on the unchanged code can show anything."""
        check, failed = self._subject.check, self._tried.failures
        commands = [name for name in ("run", "test", "same") if getattr(check, name) and name not in failed]
        found = CanaryResult(self._tried, dict.fromkeys(commands if self.files else ()))
        # Packages go first: a script that is run directly would hide a package imported from elsewhere.
        packaged = [path for path in self.files if path.endswith(".py") and self._package_of(path)]
        for files in (packaged, self.files) if 0 < len(packaged) < len(self.files) else (self.files,):
            if found.blind:
                found = self._probe_with(files, found)
        return replace(
            found, noticed=tuple(name for name in commands if self.files and name not in found.blind)
        )

    def _probe_with(self, files: Sequence[str], found: CanaryResult) -> CanaryResult:
        found = CanaryResult(found.tried, self._blind(found.tried.subject, files, found.blind), found.repairs)
        for repair in ("PYTHONPATH", "a bind mount", "`test` before each `run`"):
            if not (found.blind and (repaired := self._repaired(found, repair))):
                continue
            blind = self._blind(repaired, files, found.blind)
            if blind.keys() == found.blind.keys():
                continue
            # It must not have been the repair that failed the commands.
            tried = try_out(repaired)
            if tried.failures.keys() <= self._tried.failures.keys():
                builds = tried.subject.setup.test_builds or repaired.setup.test_builds
                tried = replace(tried, subject=tried.subject.knowing(test_builds=builds))
                found = CanaryResult(tried, blind, (*found.repairs, repair))
        return found

    def _repaired(self, found: CanaryResult, repair: str) -> Subject | None:
        """None where the repair does not apply."""
        subject = found.tried.subject
        to_root = subject.project.to_root
        if repair == "PYTHONPATH":
            modules = (path for path in self.files if path.endswith(".py"))
            roots = dict.fromkeys(
                to_root(posixpath.dirname(self._package_of(path) or path)) for path in modules
            )
            wanted = tuple(dict.fromkeys([*subject.config.python_path, *roots]))[:20]
            return subject.configured(python_path=wanted) if wanted != subject.config.python_path else None
        if repair == "a bind mount":
            mirrors = tuple(dict.fromkeys(self._mirror_for(to_root(path)) for path in self.files))[:200]
            possible = executors.executor_for(subject.config.sandbox).mounts and not subject.config.mirrors
            return subject.configured(mirrors=mirrors) if possible else None
        possible = "run" in found.blind and bool(subject.check.test) and not subject.setup.test_builds
        return subject.knowing(test_builds=True) if possible else None

    def _package_of(self, path: str) -> str | None:
        """The outermost Python package that holds the file."""
        package, folder = None, posixpath.dirname(path)
        while folder:
            parent = posixpath.dirname(folder)
            if f"{folder}/__init__.py" in self._subject.entries or posixpath.basename(parent) == "src":
                package = folder
            folder = parent
        return package

    def _mirror_for(self, path: str) -> str:
        """The widest folder around the file that holds no link, since a mirrored link would point at itself."""
        parts = path.split("/")
        prefixes = ("/".join(parts[:length]) for length in range(1, len(parts)))
        links = self._subject.config.links
        return next(
            (each for each in prefixes if not any(link.startswith(f"{each}/") for link in links)), path
        )

    def _filtered(self, files: Sequence[str]) -> set[str]:
        """Those that pass through one of the user's git filters, which may refuse what is not of their type."""
        project = self._subject.project
        asked = nul_separated(map(project.to_root, files))
        rows = project.repo.fields("check-attr", "-z", "--stdin", "filter", stdin=asked)
        harmless = ("unspecified", "unset", "lfs")
        return {path for path, value in zip(files, rows[2::3], strict=True) if value not in harmless}

    def _blind(self, subject: Subject, files: Sequence[str], commands: Collection[str]) -> Blind:
        token = f"autoimprove-canary-{secrets.token_hex(4)}"
        commit = subject.commit_with({path: mutants.broken(path, token) for path in files}, token)
        makers = Tried(subject).makers
        names = [name for name in ("run", "test") if name in commands]
        tried = try_out(subject.within(self._tried.limit_s(_HUNG)), {*makers, *names}, commit)
        compiled = 2 * sum(bool(mutants.raising(path)) for path in files) < len(files)
        # Whatever compiles the scope would have stopped the commands that use the result.
        if tried.failures.keys() & {"setup", "build", *(makers if compiled else ())}:
            return {}
        blind: Blind = {}
        for name in names:
            if not self._noticed(name, tried):
                read = not tried.used_by(name, *makers).isdisjoint(files)
                blind[name] = read if name in tried.opened else None
        if "same" in commands and not same_notices(subject, commit):
            blind["same"] = None
        return blind

    def _noticed(self, name: str, broken: Tried) -> bool:
        if name in broken.failures:
            return True
        if name == "test":  # Tests that skip without the code are counted.
            return bool(self._tried.trials[name].tests.lost_in(broken.trials[name].tests))
        if not broken.subject.check.scored:
            before, after = (each.trials["run"].completed for each in (self._tried, broken))
            return bool(before and after and before.digest != after.digest)
        return broken.score != self._tried.score and self._score_repeats

    @cached_property
    def _score_repeats(self) -> bool:
        """Another score means something only if the unchanged code repeats its own."""
        return not self._subject.check.metered and score_again(self._subject) == self._tried.score


def same_notices(subject: Subject, commit: str, limit_s: float = math.inf) -> bool:
    """The commit has been built. Its tests may well have failed, which says nothing of `same`."""
    argv = bash(subject.check.same or "", pipefail=True)
    share = min(1, limit_s / subject.check.timeout_s)
    with subject.checkouts(commit) as checkouts:
        try:
            spoiled = checkouts.commands("candidate").execute("same", argv, SEED, slowdown=share)
            if not spoiled.ok:
                return True
            checkouts.prepare("baseline", SEED)
            return checkouts.commands("baseline").execute("same", argv, SEED).digest != spoiled.digest
        except Failure:
            return True
