"""Reading JUnit's XML reports, which most test runners can write."""

import os
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from autoimprove.measure.tests import Tests

_LARGEST_BYTES = 64 * 2**20
_NOT_SEARCHED = {".git", ".autoimprove", "node_modules", ".venv", "site-packages"}


def read_report(file: Path) -> Tests:
    """A file that is no such report has no tests."""
    try:
        if file.is_symlink() or not file.is_file() or file.stat().st_size > _LARGEST_BYTES:
            return Tests()
        root = ElementTree.parse(file).getroot()
    except (OSError, ValueError, LookupError, ElementTree.ParseError):
        return Tests()
    passed: list[str] = []
    skipped: list[str] = []
    failed: list[str] = []
    for case in root.iter("testcase") if root.tag in ("testsuite", "testsuites") else ():
        name = "::".join(filter(None, (case.get("classname"), case.get("name"))))
        marks = {child.tag for child in case}
        if marks & {"failure", "error"}:
            failed.append(name)
        elif "skipped" in marks or case.get("status") in ("notrun", "disabled"):
            skipped.append(name)
        else:
            passed.append(name)
    return Tests(tuple(passed), tuple(skipped), tuple(failed))


def reports_since(root: Path, started_ns: int) -> Iterator[Path]:
    """The XML files that were written under `root` since then."""
    for folder, folders, names in os.walk(root):
        folders[:] = sorted(set(folders) - _NOT_SEARCHED)
        # Gradle leaves the reports of tests that are up to date, and deletes those of tests that are gone.
        always = "/build/test-results/" in f"{folder}/"
        for file in (Path(folder, name) for name in sorted(names) if name.endswith(".xml")):
            if always or file.lstat().st_ctime_ns >= started_ns:
                yield file
