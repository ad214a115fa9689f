"""Narrowing a test command to the tests that some files can affect."""

import posixpath
import re
import shlex
from collections.abc import Sequence
from itertools import pairwise

from autoimprove.spec.paths import matches
from autoimprove.wizard.init.survey import CODE, Survey, is_test

_PYTHON_TEST = r"(^|/)test[^/]*\.py$|_test\.py$"
_SCRIPT = r"\.([cm]?[jt]sx?|vue|svelte)$"
_SCRIPT_TEST = r"(\.(test|spec)|(^|/)(tests?|__tests__)/.*)\.[cm]?[jt]sx?$"
_IMPORT = re.compile(
    r"(?m)^\s*(?:from\s+\S+\s+)?import\s+(?:\([^)]*\)|.*)|(?:from|require\(|import\()\s*['\"].*"
)
_PLAIN_RUNNER = re.compile(r"(jest|vitest( run)?|mocha|node --test)( --[\w=-]+)*")
_PROSE = r"\.(md|rst|adoc)$"
# Options whose value may be a path, and yet is not a test to run.
_TAKES_A_VALUE = re.compile(r"-[ckmpor]|--(config.*|rootdir|ignore.*|deselect|cov.*|require|import|basetemp)")
_MOST_SEARCHED = 3000


def related_command(command: str, touched: Sequence[str], survey: Survey) -> str | None:
    """None if no test can be affected. Where that cannot be told, it is the whole command."""
    touched = [path for path in touched if not re.search(_PROSE, path)]
    if not touched:
        return None
    if re.search(r"[;&|<>()$`*~\n]", command) or not all(re.search(CODE, path) for path in touched):
        return command
    try:
        words = shlex.split(command)
    except ValueError:
        return command
    if words[:2] == ["go", "test"] and "./..." in words:
        packages = sorted({f"./{posixpath.dirname(path)}" for path in touched})
        return command.replace("./...", shlex.join(packages))
    programs = {posixpath.basename(word) for word in words}
    script = (
        str(survey.package_json("scripts").get(words[-1], "")) if words[0] in ("npm", "pnpm", "yarn") else ""
    )
    if "pytest" in programs or words[-1] == "unittest":
        language, test_name = r"\.py$", _PYTHON_TEST
    elif (
        programs & {"jest", "vitest", "mocha"}
        or words[:2] == ["node", "--test"]
        or _PLAIN_RUNNER.fullmatch(script)
    ):
        language, test_name = _SCRIPT, _SCRIPT_TEST
    else:
        return command
    affected = _affected(touched, survey, language)
    places = [word for before, word in pairwise(words) if _names_tests(before, word) and survey.has(word)]
    tests = [path for path in sorted(affected) if re.search(test_name, path) and survey.has(path)]
    tests = matches(places, tests) if places else tests
    # Fixtures reach tests without an import, and so does a program that the tests start.
    if not tests or any(path.endswith("conftest.py") for path in affected):
        return command
    rest = [word for word in words if word not in places]
    return " ".join(map(_quoted, [*rest, *(["--"] if words[0] == "npm" else []), *tests]))


def _affected(touched: Sequence[str], survey: Survey, language: str) -> set[str]:
    """The files, those that import them, and so on. Modules are matched by name, which errs towards more."""
    files = survey.named(language)[:_MOST_SEARCHED]
    imported = {
        path: set(re.findall(r"[\w-]+", " ".join(_IMPORT.findall(survey.text(path))))) for path in files
    }
    found: set[str] = set()
    new = set(touched)
    while new:
        found |= new
        names = set(map(_module, new))
        new = {
            path
            for path in files
            if path not in found and (imported[path] & names or _subject(path) in names)
        }
    return found


def _names_tests(before: str, word: str) -> bool:
    return not _TAKES_A_VALUE.fullmatch(before) and (word == "." or is_test(word) or is_test(f"{word}/"))


def _quoted(word: str) -> str:
    """Quoted as a whole, `NAME=a b` would no longer set a variable."""
    setting = re.match(r"\w+=", word)
    return setting[0] + shlex.quote(word[setting.end() :]) if setting else shlex.quote(word)


def _module(path: str) -> str:
    folder, name = posixpath.split(path)
    stem = name.partition(".")[0]
    return posixpath.basename(folder) if stem in ("__init__", "index") and folder else stem


def _subject(path: str) -> str | None:
    """The module that a test is named after."""
    return re.sub(r"^test_|_test$", "", _module(path)) if is_test(path) else None
