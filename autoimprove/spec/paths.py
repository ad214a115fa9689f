"""Matching paths against the entries of `scope` and the other lists of files."""

import posixpath
import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial

_BRACES = re.compile(r"\{([^{}]*,[^{}]*)\}")
_MOST_EXPANSIONS = 256
_ABOVE = ["/".join([".."] * depth) for depth in range(1, 9)]


def existing_paths(files: Iterable[str]) -> set[str]:
    """The files, and every folder above them."""
    found = {"."}
    for path in files:
        while path and path not in found:
            found.add(path)
            path = path.rpartition("/")[0]
    return found


def plain(entry: str, existing: set[str]) -> str:
    """An entry as a path: without `./`, a slash at either end, or Windows separators."""
    if entry not in existing and not re.search(r"\\[\[\]?!# ]", entry):
        entry = entry.replace("\\", "/")
    return posixpath.normpath(entry.lstrip("/") or ".")


class PathSet:
    """The paths that some entries stand for, whether they exist yet or not."""

    def __init__(self, entries: Iterable[str], existing: set[str]) -> None:
        self._existing = existing
        # Entries in runs, each run adding or (after `!`) removing paths. The last run that matches decides.
        self._runs: list[tuple[bool, set[str], list[Callable[[str], bool]]]] = []
        for entry in entries:
            adds = not entry.startswith("!") or plain(entry, existing) in existing
            if not self._runs or self._runs[-1][0] != adds:
                self._runs.append((adds, set(), []))
            for each in self._expand(entry if adds else entry[1:]):
                self._add(each)

    def __contains__(self, path: str) -> bool:
        for adds, literals, globs in reversed(self._runs):
            if (literals and _under(path, literals)) or any(glob(path) for glob in globs):
                return adds
        return False

    def names(self, path: str) -> bool:
        """Whether an entry is this very path, rather than a folder or a glob around it."""
        return any(adds and path in literals for adds, literals, _ in self._runs)

    def _expand(self, entry: str) -> list[str]:
        if plain(entry, self._existing) in self._existing:
            return [entry]
        words = entry.split()
        if len(words) > 1 and all(
            "*" in word or plain(word, self._existing) in self._existing for word in words
        ):
            return words  # `a.py b.py`, as on a command line.
        done: list[str] = []
        waiting = [entry]
        while waiting and len(done) + len(waiting) <= _MOST_EXPANSIONS:
            each = waiting.pop()
            if found := _BRACES.search(each):
                waiting += [
                    each[: found.start()] + part + each[found.end() :] for part in found[1].split(",")
                ]
            else:
                done.append(each)
        return done + waiting

    def _add(self, entry: str) -> None:
        _, literals, globs = self._runs[-1]
        path = plain(entry, self._existing)
        literals.add(path)
        if path in self._existing or not re.search(r"[*?\[\\]", path):
            return
        # Folders that exist are literal, even `app/[id]/`.
        folder = path.rpartition("/")[0]
        while folder and folder not in self._existing and set(folder.split("/")) != {".."}:
            folder = folder.rpartition("/")[0]
        pattern = path[len(folder) :] + ("/" if entry.endswith("/") and not path.endswith("**") else "")
        if not folder:
            pattern = ("/" if "/" in entry.rstrip("/") else "**/") + pattern
        if match := _compile(pattern):
            globs.append(partial(_glob_matches, folder, match))


def _compile(pattern: str) -> Callable[[str], bool] | None:
    from pathspec import PathSpec

    try:
        return PathSpec.from_lines(
            "gitignore", [re.sub(r"\*{3,}", "**", pattern)], backend="simple"
        ).match_file
    except (ValueError, re.error):  # As in git, a malformed glob matches nothing.
        return None


def _glob_matches(folder: str, match: Callable[[str], bool], path: str) -> bool:
    if folder and not path.startswith(f"{folder}/"):
        return False
    rest = path[len(folder) + 1 :] if folder else path
    return not rest.startswith("../") and match(rest)


def _under(path: str, literals: set[str]) -> bool:
    """Whether the path, or a folder above it, is one of the literals."""
    while path and path != ".." and not path.endswith("/.."):
        if path in literals:
            return True
        path = path.rpartition("/")[0]
    if not path and "." in literals:
        return True
    return any(above in literals for above in _ABOVE[path.count("..") - 1 if path else 0 :])


def matches(entries: Sequence[str], files: Sequence[str]) -> list[str]:
    """The files that the entries stand for, in the order of `files`."""
    chosen = PathSet(entries, existing_paths(files))
    return [path for path in files if path in chosen]
