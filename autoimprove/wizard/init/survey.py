"""A read-only look at a project's files, for guessing what it is and how it is run."""

import json
import os
import re
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from autoimprove.errors import NotReady
from autoimprove.spec.encoding import decode
from autoimprove.system.project import Project
from autoimprove.wizard.init.roles import ROLES, TESTS

READ_BYTES = 200_000
CODE = (
    r"\.(pyx?|[cm]?[jt]sx?|vue|svelte|go|rs|c|cc|cpp|h|hpp|java|kt|scala|cs|rb|php|swift|zig|lua|jl|exs?|sh)$"
)
# Not the user's own work, even where nothing ignores it.
_FOREIGN = re.compile(
    r"(^|/)(\.git|\.autoimprove|node_modules|\.?venv|\.tox|site-packages|__pycache__|vendor|third_party)(/|$)"
)
_MOST_FILES_SEARCHED = 400


def is_test(path: str) -> bool:
    return bool(TESTS.entry(path))


def is_check(path: str) -> bool:
    """Whether it is a test, a benchmark or a fixture. An agent that could change one could fake a gain."""
    return any(role.entry(path) for role in ROLES)


def is_foreign(path: str) -> bool:
    return bool(_FOREIGN.search(path))


def read_start(path: Path) -> str:
    """The start of a text file. Empty for a binary, a link, or anything that cannot be read."""
    try:
        if path.is_symlink() or not path.is_file():
            return ""
        with path.open("rb") as file:
            start = file.read(READ_BYTES)
    except OSError:
        return ""
    text = decode(start).text
    return "" if "\0" in text else text.replace("\r\n", "\n")


class Survey:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        listed = [path for path in _list(folder) if not path.startswith("../") and not is_foreign(path)]
        # Shallow files first: they are the likeliest to be the project's main ones.
        self.files = sorted(listed, key=lambda path: (path.count("/"), path))
        self._texts: dict[str, str] = {}

    def has(self, path: str) -> bool:
        """Whether the path is on disk, ignored by git or not."""
        return os.path.exists(self.folder / path)

    def named(self, pattern: str) -> list[str]:
        wanted = re.compile(pattern, re.IGNORECASE)
        return [path for path in self.files if wanted.search(path)]

    def mentioning(self, pattern: str, paths: Iterable[str]) -> dict[str, str]:
        """The files whose text matches, each with its first match."""
        wanted = re.compile(pattern, re.MULTILINE)
        searched = list(paths)[:_MOST_FILES_SEARCHED]
        return {path: match[0].strip() for path in searched if (match := wanted.search(self.text(path)))}

    def text(self, path: str) -> str:
        if path not in self._texts:
            self._texts[path] = read_start(self.folder / path)
        return self._texts[path]

    def toml(self, path: str) -> dict[str, Any]:
        try:
            return tomllib.loads(self.text(path))
        except tomllib.TOMLDecodeError:
            return {}

    def own_names(self) -> set[str]:
        """What the project calls itself, and so how a benchmark tells it from its rivals."""
        manifests = map(self.text, ("package.json", "pyproject.toml", "Cargo.toml"))
        declared = (re.search(r'\bname"?\s*[:=]\s*"([^"]+)"', text) for text in manifests)
        return {self.folder.name, *(name[1].rpartition("/")[2] for name in declared if name)}

    def package_json(self, section: str) -> dict[str, Any]:
        try:
            found = json.loads(self.text("package.json"))[section]
        except (ValueError, KeyError, TypeError):
            return {}
        return found if isinstance(found, dict) else {}


def _list(folder: Path) -> list[str]:
    try:
        return Project(folder).files()
    except NotReady:
        found = []
        for parent, children, names in os.walk(folder):
            children[:] = [child for child in children if not is_foreign(child)]
            found += [Path(parent, name).relative_to(folder).as_posix() for name in names]
        return found
