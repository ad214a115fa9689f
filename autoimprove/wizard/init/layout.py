"""Where a project keeps its code and its tests, as entries for improve.md."""

import posixpath
import re
from collections.abc import Iterable

from autoimprove.wizard.init.roles import ROLES, TESTS
from autoimprove.wizard.init.survey import CODE, Survey, is_check, is_test

_SIDE_FOLDER = (
    r"(\.[^/]*|docs?|examples?|samples?|demos?|scripts?|tools|(evals?|same)(_\d+)?|dist|build|"
    r"target|coverage|migrations|contrib)/"
)
_SIDE_FILE = (
    r"(\.|(setup|noxfile|conf|manage|versioneer|gulpfile|gruntfile)\.|bench|eval(uate)?[._]|measure\.|"
    r"autoresearch\.)[^/]*$|[^/]*\.(config|conf|d|min)\.\w+$"
)
_SIDE = re.compile(f"{_SIDE_FOLDER}|{_SIDE_FILE}", re.IGNORECASE)
_MOST_ENTRIES = 6


def source_files(survey: Survey) -> list[str]:
    # If nothing else is left, a folder such as `ab_test/` is the project itself.
    code = [path for path in survey.named(CODE) if not is_check(path)] or [
        path
        for path in survey.named(CODE)
        if not is_test(posixpath.basename(path)) and not re.search(r"(^|/)tests?/", path)
    ]
    main = [path for path in code if not _SIDE.match(path)]
    if any(path.startswith("src/") for path in main):  # Then these hold the maintainers' scripts.
        main = [path for path in main if not path.startswith(("tasks/", "utils/", "util/", "ci/"))]
    return [path for path in main if not path.endswith(".sh")] or main or code


def own_files(survey: Survey, pattern: str, fallback: str | None = None) -> list[str]:
    """Matching files but for tests and the like, with those in hidden folders only if there are no others."""
    found = [path for path in survey.named(pattern) if not is_check(path)]
    return [path for path in found if not path.startswith(".")] or found or ([fallback] if fallback else [])


def source_entries(survey: Survey) -> tuple[str, ...]:
    files = source_files(survey)
    folders = sorted({path.split("/")[0] + "/" for path in files if "/" in path})
    loose = [path for path in files if "/" not in path]
    if len(loose) > _MOST_ENTRIES:
        loose = sorted({f"/*{posixpath.splitext(path)[1]}" for path in loose})
    return (*folders, *loose)


def test_entries(survey: Survey) -> tuple[str, ...]:
    # Outside a test folder, a file such as requirements-test.txt is no test.
    in_folders = [path for path in survey.files if is_test(f"{posixpath.dirname(path)}/")]
    return TESTS.entries([*in_folders, *survey.named(CODE)])


def check_entries(paths: list[str]) -> tuple[str, ...]:
    """Entries that cover the tests, benchmarks and fixtures among the paths."""
    entries: list[str] = []
    for role in ROLES:
        entries += role.entries(paths)
        paths = [path for path in paths if not role.entry(path)]
    return tuple(entries)


def brief_entries(paths: Iterable[str]) -> tuple[str, ...]:
    """The paths themselves if they are few, and otherwise a glob for each folder and ending."""
    listed = sorted(set(paths))
    if len(listed) <= _MOST_ENTRIES:
        return tuple(listed)
    return tuple(sorted({_glob_for(path) for path in listed}))


def _glob_for(path: str) -> str:
    ending = posixpath.splitext(path)[1]
    return f"{posixpath.dirname(path)}/*{ending}" if ending else path
