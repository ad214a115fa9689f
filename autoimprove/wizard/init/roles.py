"""Telling tests, benchmarks and fixtures from the code that they check, by their usual names."""

import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass

_MOST_FOLDERS = 6


@dataclass(frozen=True)
class Role:
    # Counts as a whole word in a name, so `api_test/` has it and `latest/` does not.
    word: str
    # Searched for in a folder's path, for names that are too common to count as a word.
    folder: str
    # Other files: a regex for the name, and its glob.
    files: tuple[tuple[str, str], ...] = ()

    def entry(self, path: str) -> str | None:
        """The folder or glob for improve.md that covers the path, if it has this role."""
        *folders, name = path.split("/")
        parent = ""
        for folder in folders:
            parent += f"{folder}/"
            words = re.split(r"[-_. ]|(?<=[a-z])(?=[A-Z])", folder)
            if re.search(self.folder, parent, re.IGNORECASE) or any(map(self._is_word, words)):
                return parent
        return self._glob(name) if "." in name else None

    def entries(self, paths: Iterable[str]) -> tuple[str, ...]:
        found = set(filter(None, map(self.entry, paths)))
        folders = {entry for entry in found if entry.endswith("/")}
        globs = sorted(found - folders)
        if len(folders) > _MOST_FOLDERS:
            folders = {f"**/{posixpath.basename(folder[:-1])}/" for folder in folders}
        return (*sorted(folders), *globs)

    def _is_word(self, text: str) -> bool:
        return bool(re.fullmatch(self.word, text, re.IGNORECASE))

    def _glob(self, name: str) -> str | None:
        stem, suffix = posixpath.splitext(name)
        if self._is_word(stem):
            return f"**/{name}"
        if last := re.search(rf"(?:[-_.]|(?<=[a-z0-9])(?=[A-Z]))(?i:{self.word})$", stem):
            return f"**/*{last[0]}{'.*' if last[0][0] == '.' else suffix}"
        if first := re.match(rf"(?i:{self.word})[-_]", stem):
            return f"**/{first[0]}*{suffix}"
        return next((glob for pattern, glob in self.files if re.search(pattern, name)), None)


TESTS = Role(
    word=r"(?:unit|self|smoke|ui)?test(?:s|suites?|cases?|data|utils?|bench)?",
    folder=r"(^|/)(specs?|__snapshots__|e2e|cypress)/$|^(t|testing|regress(ion)?)/$",
    files=(
        (r"^conftest\.py$", "**/conftest.py"),
        (r"\.spec\.[cm]?[jt]sx?$", "**/*.spec.*"),
        (r"\.cy\.[jt]sx?$", "**/*.cy.*"),
        (r"_spec\.rb$", "**/*_spec.rb"),
    ),
)
BENCHMARKS = Role(word=r"(?:micro)?bench(?:es|marks?|marking)?", folder=r"(^|/)jmh/$|^perf(ormance)?/$")
FIXTURES = Role(word=r"fixtures?", folder=r"(^|/)(__mocks__|mocks|goldens?|fuzz(ing|ers?)?)/$|^snapshots/$")
ROLES = (TESTS, BENCHMARKS, FIXTURES)
