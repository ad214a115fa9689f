"""Reading which lines ran: from our probe in Python, from V8's coverage in Node, and from LCOV.

Each reader gives the lines of one file that could have run and did not, or None where it cannot tell.
"""

import json
import os
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType
from urllib.parse import unquote

_NO_CODE = re.compile(r"\s*(?:$|//|/\*|\*|[\])};,\s]*(?:else\s*\{?\s*)?$)")


def missed_in_python(file: Path, findings: Path) -> set[int] | None:
    if not (log := findings / "python-lines").exists():
        return None
    rows = [row.partition(" ")[::2] for row in os.fsdecode(log.read_bytes()).splitlines()]
    real = os.path.realpath(file)
    ran = {int(line) for line, path in rows if path == real and line.isdecimal()}
    # Another tracer took our place, or a built copy of the file ran in its place.
    if ("0", "displaced") in rows or (
        not ran and any(path.endswith(f"/{file.parent.name}/{file.name}") for _, path in rows)
    ):
        return None
    # Which lines can run differs between versions of Python, so each one that ran the file has listed them.
    if listed := [
        set(map(int, re.findall(r"\d+", line))) for line, path in rows if path == real and line[:1] == "="
    ]:
        return set.intersection(*listed) - ran
    try:
        with warnings.catch_warnings(action="ignore"):
            return set(_lines_of(compile(file.read_bytes(), file.name, "exec", dont_inherit=True))) - ran
    except (SyntaxError, ValueError):
        return None


def _lines_of(code: CodeType) -> Iterator[int]:
    yield from (line for _, _, line in code.co_lines() if line)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _lines_of(constant)


def missed_in_node(file: Path, findings: Path) -> set[int] | None:
    real, text = os.path.realpath(file), file.read_bytes().decode(errors="replace")
    starts, offset = {}, 0  # V8 counts in UTF-16 units.
    for number, line in enumerate(text.split("\n"), 1):
        if not _NO_CODE.match(line):
            starts[number] = offset + len(line) - len(line.lstrip())
        offset += len(line.encode("utf-16-le")) // 2 + 1
    missed, neighbours = set(starts), False
    for path, ranges in _v8_scripts(findings):
        neighbours |= os.path.dirname(path) == os.path.dirname(real)
        if path != real:
            continue
        if abs(max(end for _, end, _ in ranges) - offset) > 2:
            return None  # A test runner has transformed the source.
        for number in list(missed):
            around = [(end - start, count) for start, end, count in ranges if start <= starts[number] < end]
            missed -= {number} if around and min(around)[1] else set()
    # With nothing of its folder loaded, a bundle made from it may have run.
    return missed if neighbours else None


def _v8_scripts(findings: Path) -> Iterator[tuple[str, list[tuple[int, int, int]]]]:
    for report in findings.glob("coverage-*.json"):
        with suppress(ValueError, KeyError):
            for script in json.loads(report.read_bytes())["result"]:
                ranges = [each for function in script["functions"] for each in function["ranges"]]
                path = unquote(script["url"].removeprefix("file://").partition("?")[0])
                if ranges and path.startswith("/"):
                    yield path, [(each["startOffset"], each["endOffset"], each["count"]) for each in ranges]


def missed_in_lcov(file: Path, report: Path, folder: Path) -> set[int] | None:
    """Relative paths in the report are from `folder`."""
    hits: dict[int, bool] = {}
    inside = False
    for row in report.read_text(errors="replace").splitlines() if report.is_file() else ():
        if row.startswith("SF:"):
            inside = os.path.realpath(folder / row[3:].strip()) == os.path.realpath(file)
        elif inside and (counted := re.match(r"DA:(\d+),(\d+)", row)):
            hits[int(counted[1])] = hits.get(int(counted[1]), False) or int(counted[2]) > 0
    return {line for line, hit in hits.items() if not hit} if hits else None
