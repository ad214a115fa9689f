"""Readiness: files that the scope holds only by the way, and that no candidate should change.

A smaller input or a lazier helper moves the score and leaves the program as it was. A source file that no
command compiles could be changed to anything.
"""

import posixpath
import re
from collections.abc import Iterable

from autoimprove.readiness.needs import EXTENSION_MODULES
from autoimprove.readiness.problem import Problem
from autoimprove.readiness.try_out import Tried
from autoimprove.spec.languages import CODE, COMPILED
from autoimprove.spec.scripts import command_scripts
from autoimprove.system.manifests import is_manifest
from autoimprove.text import some

INPUT, HELPER, UNBUILT = "an input of the benchmark", "a helper of the benchmark", "compiled by no command"

_BENCHMARK_WORDS = re.compile(r"(micro)?bench(es|marks?|marking)?|fixtures?|workloads?|corp(us|ora)|testdata")
_DATA_WORDS = re.compile(r"inputs?|samples?|data(sets?)?|cases|examples?")
# Such a file is what the user wants improved, though only the benchmark may read it.
_TUNED_WORDS = re.compile(
    r"prompts?|skills?|instructions?|config|conf|settings|(hyper)?params|rules|templates?"
)
_TUNED_FILES = re.compile(r"(?i)(\.(sql|ipynb)|(^|/)(Dockerfile|Makefile)[^/]*)$")
_INDEX = re.compile(r"(^|/)(index\.[cm]?[jt]s|__init__\.py)$")
_TEST_FILE = re.compile(r"(^|/)test_[^/]*$|[._](test|spec)\.\w+$")


def workload_in_scope(tried: Tried) -> dict[str, str]:
    """The files to close, and the folders that hold only such files, each with the reason."""
    files, roles = tried.subject.scope.files, _Roles(tried)
    found = {**dict.fromkeys(sorted(roles.helpers), HELPER), **dict.fromkeys(roles.inputs(), INPUT)}
    found = {path: reason for path, reason in found.items() if not tried.subject.scope.names(path)}
    if tried.measured.isdisjoint(set(files) - set(found)):
        return {}
    # Where the benchmark reads a whole folder, one more easy file would lower its mean.
    inputs = _folders(path for path, reason in found.items() if reason == INPUT)
    whole = inputs - _folders(path for path in files if path not in found) - {""}
    return found | {f"{folder}/": INPUT for folder in sorted(whole)}


class _Roles:
    """Which of the scope's files are the program, and which are the benchmark's. A file uses what it names."""

    def __init__(self, tried: Tried) -> None:
        subject = tried.subject
        self._tried, self._tested, self._run = tried, tried.used_by("test"), subject.check.run or ""
        scripts = {*command_scripts(self._run, subject.entries), *subject.setup.task_scripts}
        outside = {path for path in tried.used_by("run") - scripts if subject.scope.refusal(path)}
        # What a package exports is part of the program, even if its index is out of scope and no test loads it.
        self._indexes = {path for path in outside if _INDEX.search(path) and not _has(_BENCHMARK_WORDS, path)}
        self._harness = scripts | (outside - self._tested - self._indexes)
        self._code = [path for path in subject.scope.files if path.endswith(CODE)]
        self._words = {
            path: _words(text)
            for path, text in subject.texts([*self._code, *self._harness, *self._indexes]).items()
        }
        self.helpers: set[str] = set()
        self.helpers |= self._helpers_by_name()
        self.helpers |= self._helpers_by_use()

    def inputs(self) -> list[str]:
        benchmark, program = self._benchmark_words(), self._program()
        known, folders = self._words_of(program), _folders(program)
        data = (path for path in self._tried.subject.scope.files if not path.endswith(CODE))
        read = (path for path in data if path in self._tried.measured and not is_manifest(path))
        return [path for path in read if _is_input(path, benchmark, known, folders)]

    def _helpers_by_name(self) -> set[str]:
        """A tested module that the program uses is part of it, even if it is called `fixtures`."""
        named = {path for path in self._code if _has(_BENCHMARK_WORDS, path) and path in self._tried.measured}
        # Go, pytest and vitest keep benchmarks in test files.
        named |= {
            path for path in self._code if _TEST_FILE.search(path) and path in self._tried.used_by("run")
        }
        known = self._words_of(path for path in self._program() if path not in named)
        return {path for path in named if not (path in self._tested and _module(path) in known)}

    def _helpers_by_use(self) -> set[str]:
        """Modules that the benchmark uses beside the tested ones, and that neither the program nor its tests do."""
        benchmark, program = self._benchmark_words(), self._program()
        imported = [path for path in program if _module(path) in benchmark and path in self._tried.measured]
        if self._tested.isdisjoint(imported):
            return set()
        users = [*program, *self._indexes]
        return {
            path
            for path in imported
            if not (path in self._tested or path.endswith(COMPILED) or _has(_TUNED_WORDS, path))
            and not any(_module(path) in self._words.get(other, ()) for other in users if other != path)
        }

    def _program(self) -> list[str]:
        return [path for path in self._code if path not in self._harness and path not in self.helpers]

    def _benchmark_words(self) -> set[str]:
        return _words(self._run) | self._words_of([*self._harness, *self.helpers])

    def _words_of(self, paths: Iterable[str]) -> set[str]:
        return {word for path in paths for word in self._words.get(path, ())}


def _is_input(path: str, benchmark: set[str], program: set[str], program_folders: set[str]) -> bool:
    folder, name = posixpath.split(path)
    if _has(_BENCHMARK_WORDS, path):
        return True
    if _TUNED_FILES.search(path) or _has(_TUNED_WORDS, path):
        return False
    if name in benchmark:
        return True
    own_folder = "" if folder in program_folders else posixpath.basename(folder)
    if name in program or own_folder in program:
        return False
    return (
        own_folder in benchmark or _has(_DATA_WORDS, path) or f"*{posixpath.splitext(name)[1]}" in benchmark
    )


def unbuilt_sources(tried: Tried) -> Problem | None:
    """In a scope that mixes interpreted and compiled code, whether `run` gets the compiled part."""
    subject = tried.subject
    compiled = [path for path in subject.scope.files if path.endswith(COMPILED)]
    interpreted = [path for path in subject.scope.files if path.endswith(CODE) and path not in compiled]
    if not (compiled and tried.used_by("run").intersection(interpreted)):
        return None
    if not tried.used_by("build", "test", "run").isdisjoint(compiled):
        return None
    prebuilt = [path for path in subject.config.links if path.endswith(EXTENSION_MODULES)]
    instead = f"your own build of it, {some(prebuilt, 2)}" if prebuilt else "a fallback, and not what ships"
    text = f"No command compiles {some(compiled, 3)}, so `run` measures {instead}."
    remedy = "Put the command that compiles it under `build`. Until then it stays read-only."
    return Problem("Eval", text, remedy, "fallback", advice=True, items=tuple(compiled))


def _words(text: str) -> set[str]:
    """Names as code has them: identifiers, file names with their endings, and globs such as `*.txt`."""
    return {*re.findall(r"\w+", text), *re.findall(r"[\w*-]+(?:\.\w+)*", text)}


def _module(path: str) -> str:
    folder, name = posixpath.split(path)
    stem = name.partition(".")[0]
    return posixpath.basename(folder) if stem in ("__init__", "index") else stem


def _has(wanted: re.Pattern[str], path: str) -> bool:
    return any(wanted.fullmatch(word.lower()) for word in re.split(r"[-_./ ]|(?<=[a-z])(?=[A-Z])", path))


def _folders(paths: Iterable[str]) -> set[str]:
    return {posixpath.dirname(path) for path in paths}
