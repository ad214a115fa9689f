"""Readiness: files that the scope holds only by the way, and that no candidate should change.

A smaller input or a lazier helper moves the score and leaves the program as it was. A source file that no
command compiles could be changed to anything.
"""

import posixpath
import re
from collections.abc import Collection, Iterable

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
_SOURCES = (*CODE, ".jsx", ".tsx", ".mts", ".cts", ".lua", ".pl", ".pm", ".cs", ".scala")
_EXTENSIONS = (".so", ".pyd", ".node", ".dylib")


def workload_in_scope(tried: Tried) -> dict[str, str]:
    """The files to close, and the folders that hold only such files, each with the reason."""
    subject = tried.subject
    files, scope = subject.scope.files, subject.scope
    # Without a watch on the files, their names are all that there is to go by.
    used = tried.used_by("build", "run") if "run" in tried.opened else frozenset(files)
    tested = tried.used_by("test")
    code = [path for path in files if path.endswith(_SOURCES)]
    by_name = {path for path in code if _has(_BENCHMARK_WORDS, path) and path in used and path not in tested}
    harness = {
        *command_scripts(subject.check.run or "", subject.entries),
        *subject.setup.task_scripts,
        *by_name,
    }
    harness |= {path for path in tried.used_by("run") - tested if scope.refusal(path)}
    texts = subject.texts([*code, *harness])
    words = {path: _words(text) for path, text in texts.items()}
    benchmark = _words(subject.check.run or "").union(*(words.get(path, ()) for path in harness))
    program = [path for path in code if path not in harness]
    helpers = by_name | _only_the_benchmarks(program, words, benchmark, used, tested)
    benchmark = benchmark.union(*(words.get(path, ()) for path in helpers))
    program = [path for path in program if path not in helpers]
    known = set[str]().union(*(words.get(path, ()) for path in program))
    data = [path for path in files if path not in code and path in used and not is_manifest(path)]
    inputs = [path for path in data if _is_input(path, benchmark, known, _folders(program))]
    found = {**dict.fromkeys(sorted(helpers), HELPER), **dict.fromkeys(inputs, INPUT)}
    found = {path: reason for path, reason in found.items() if not scope.names(path)}
    if used.isdisjoint(set(files) - set(found)):
        return {}
    # Where the benchmark reads a whole folder, one more easy file would lower its mean.
    whole = _folders(found) - _folders(path for path in files if path not in found) - {""}
    return found | {f"{folder}/": INPUT for folder in sorted(whole)}


def _only_the_benchmarks(
    program: list[str],
    words: dict[str, set[str]],
    benchmark: set[str],
    used: Collection[str],
    tested: Collection[str],
) -> set[str]:
    """Modules that the benchmark uses beside the tested ones, and that neither the program nor its tests do."""
    if not any(_module(path) in benchmark for path in program if path in tested):
        return set()
    untested = [
        path for path in program if path in used and path not in tested and not path.endswith(COMPILED)
    ]
    return {
        path
        for path in untested
        if _module(path) in benchmark
        and not _has(_TUNED_WORDS, path)
        and not any(_module(path) in words.get(other, ()) for other in program if other != path)
    }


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
    prebuilt = [path for path in subject.config.links if path.endswith(_EXTENSIONS)]
    instead = f"your own build of it, {some(prebuilt, 2)}" if prebuilt else "a fallback, and not what ships"
    text = f"No command compiles {some(compiled, 3)}, so `run` measures {instead}."
    remedy = "Put the command that compiles it in place under `build`."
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
