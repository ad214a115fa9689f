"""Which files a candidate may change, and why not the others."""

import posixpath
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import groupby

from autoimprove.spec.checkers import configures_a_checker
from autoimprove.spec.goal import PASS
from autoimprove.spec.model import Spec
from autoimprove.spec.paths import PathSet, existing_paths, matches, plain
from autoimprove.spec.scripts import Invoked, command_scripts
from autoimprove.spec.values import LOOKS_LIKE_PATH
from autoimprove.text import some

__all__ = ["Scope", "command_scripts", "matches"]

_STEER_TESTS = {"conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml"}
_STEER_PYTHON = {"sitecustomize", "usercustomize"}
_STEER_GIT = {".gitignore", ".gitattributes", ".gitmodules"}
_IMPORTABLE = (".py", ".pyc", ".so")
_MIGRATION = re.compile(
    r"(^|/)(migrations?|migrate)/(.*/)?(v?\d[^/]*|[^/]*\.sql)$|(^|/)(alembic|migrations)/versions/"
)


class Scope:
    """The rules of one improve.md, applied to the files of the base commit.

    Paths are relative to the project folder. `resolved` stands in for the entries in plain language.
    `task_scripts` are run by way of a Makefile, a justfile or package.json.
    `closed` has the reason for each file, or folder with a slash, that readiness found should not change.
    """

    def __init__(
        self,
        spec: Spec,
        *,
        spec_path: str = "improve.md",
        files: Sequence[str],
        resolved: Sequence[str] | None = None,
        task_scripts: Sequence[str] = (),
        closed: Mapping[str, str] | None = None,
    ) -> None:
        self._spec, self._all_files, self._closed = spec, files, closed or {}
        self._spec_path = posixpath.normpath(spec_path)
        self._existing = existing_paths(files)
        entries, self.phrases, self.unmatched = self._sort_entries(spec.change.scope)
        self._included = PathSet([*(resolved or ()), *entries], self._existing)
        # A phrase's files are not named by the user, so they unlock no script.
        self._named = PathSet(entries, self._existing)
        self._holdout = PathSet(spec.check.holdout_files, self._existing)
        self._tests = PathSet(spec.check.test_files, self._existing)
        self._excluded = PathSet(spec.change.exclude, self._existing)
        self._context = PathSet(spec.change.context, self._existing)
        self._invoked = Invoked(set(files), list(task_scripts))
        for command in spec.check.commands:
            self._invoked.read(command)
        self._in_scope = [path for path in files if path in self._included]
        self.files: tuple[str, ...] = tuple(path for path in self._in_scope if not self._protection(path))

    @cached_property
    def context(self) -> tuple[str, ...]:
        return tuple(path for path in self._all_files if path in self._context and not self.is_holdout(path))

    @cached_property
    def protected_files(self) -> tuple[str, ...]:
        """The existing test files, the commands' scripts and improve.md."""
        fixed = {self._spec_path, *(path for path in self._invoked.scripts if self.refusal(path))}
        return tuple(path for path in self._all_files if path in fixed or path in self._tests)

    @cached_property
    def warnings(self) -> tuple[str, ...]:
        return tuple(self._warnings())

    @property
    def scripts(self) -> Sequence[str]:
        """The files that the commands run, in scope or not."""
        return list(dict.fromkeys(self._invoked.scripts))

    def refusal(self, path: str) -> str | None:
        """Why `path` may not be changed, created or deleted. None if it may."""
        path = posixpath.normpath(path)
        if posixpath.isabs(path):
            return "outside the project"
        return self._protection(path) or (None if path in self._included else "outside the scope")

    def names(self, path: str) -> bool:
        """Whether `scope` has this very path, which opens a file that would otherwise stay closed."""
        return self._named.names(path)

    def is_holdout(self, path: str) -> bool:
        return posixpath.normpath(path) in self._holdout

    def is_test_file(self, path: str) -> bool:
        return posixpath.normpath(path) in self._tests

    def _protection(self, path: str) -> str | None:
        # In lower case, since on macOS `.GIT` is `.git`.
        lower = path.lower()
        parts = lower.split("/")
        if ".git" in parts:
            return "part of git's own data"
        if ".autoimprove" in parts or lower in ("improve.md", "program.md", self._spec_path.lower()):
            return "one of autoimprove's own files"
        for paths, reason in (
            (self._holdout, "a holdout file"),
            (self._tests, "a protected test file"),
            (self._excluded, "excluded from the scope"),
            (self._context, "read-only context"),
        ):
            if path in paths:
                return reason
        reason_unless_named = self._steers_checks(path, parts) or self._stays_closed(path)
        return None if not reason_unless_named or self.names(path) else reason_unless_named

    def _stays_closed(self, path: str) -> str | None:
        # Databases that have applied it would never see the edit.
        if path in self._existing and _MIGRATION.search(path.lower()):
            return "a committed migration; add a new one instead"
        return self._closed.get(path) or self._closed.get(f"{posixpath.dirname(path)}/")

    def _steers_checks(self, path: str, parts: list[str]) -> str | None:
        name = parts[-1]
        if path in self._invoked.scripts or path in self._invoked.recipes:
            return "a script that the checks run"
        if self._spec.check.goal == PASS and configures_a_checker(path):
            return "a checker's configuration"
        if name in _STEER_GIT:
            return "a file that changes what git sees"
        starts_python = name.endswith(_IMPORTABLE) and _STEER_PYTHON & {*parts, name.partition(".")[0]}
        if name in _STEER_TESTS or name.endswith(".pth") or starts_python:
            return "a file that can change how the tests run"
        if path not in self._existing and name.endswith(_IMPORTABLE) and self._shadows(path):
            return "a new module that would replace one the checks import"
        return None

    def _shadows(self, path: str) -> bool:
        folder, name = posixpath.split(path)
        stem = name.partition(".")[0]
        if stem in ("__init__", "__main__"):
            if folder in self._existing and any(
                each.startswith(f"{folder}/") for each in self._invoked.scripts
            ):
                return False
            folder, stem = posixpath.split(folder)
        if (folder or ".") not in self._invoked.import_folders:
            return False
        module = posixpath.join(folder, stem)
        return (
            module in self._invoked.modules
            or stem in sys.stdlib_module_names
            or stem in ("pytest", "_pytest")
        )

    @property
    def takes_new_migrations(self) -> bool:
        """Whether there is something to add, even if no file that exists may change."""
        return any(_MIGRATION.search(path.lower()) for path in self._in_scope)

    def _matches_any(self, entry: str) -> bool:
        if plain(entry, self._existing) in self._existing:
            return True
        chosen = PathSet([entry], self._existing)
        return any(path in chosen for path in self._all_files)

    def _sort_entries(self, scope: Sequence[str]) -> tuple[list[str], tuple[str, ...], tuple[str, ...]]:
        """The paths and globs, the phrases, and the paths and globs that match nothing."""
        lost = {entry for entry in scope if not entry.startswith("!") and not self._matches_any(entry)}
        entries: list[str] = []
        phrases = []
        # Commas cut "the lexer, parser and printer" into entries, so neighbouring words join up again.
        for wordy, group in groupby(scope, lambda entry: entry in lost and _wordy(entry)):
            run = list(group)
            if wordy and any(" " in entry or not entry.isascii() for entry in run):
                phrases.append(", ".join(run))
            else:
                entries += run
        return entries, tuple(phrases), tuple(entry for entry in entries if entry in lost)

    def _warnings(self) -> Iterator[str]:
        change, check = self._spec.change, self._spec.check
        # A closed loop's default scope is everything, so there an overlap is no mistake.
        everything = check.goal == PASS and change.scope == (".",)
        for key, paths in () if everything else (("test-files", self._tests), ("context", self._context)):
            if overlap := [path for path in self._in_scope if path in paths and path not in self._excluded]:
                yield f"The scope overlaps {key}, so these stay read-only: {some(overlap)}."
        scripts = [path for path in self.scripts if path in self._included]
        if held := [path for path in scripts if self.refusal(path) == "a script that the checks run"]:
            yield f"The checks run {some(held)}, so it stays read-only. Name it in `scope` to allow changes."
        if open_to_edits := [path for path in scripts if not self.refusal(path)]:
            yield f"The checks run {some(open_to_edits)}, which is in scope: a change could alter the score."
        for key, entries in (
            ("exclude", change.exclude),
            ("context", change.context),
            ("test-files", check.test_files),
            ("holdout-files", check.holdout_files),
        ):
            if lost := [each for each in entries if not each.startswith("!") and not self._matches_any(each)]:
                yield f"No committed file matches {some(lost)} in `{key}`."


def _wordy(entry: str) -> bool:
    words = entry.split()
    if len(words) > 2:
        return not all(LOOKS_LIKE_PATH.search(word) for word in words)
    return not LOOKS_LIKE_PATH.search(entry)
