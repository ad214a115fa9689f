"""The diffs of experiments, read in bulk and bounded in size."""

import ast
import re
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, NamedTuple

from autoimprove.errors import AutoimproveError
from autoimprove.journal.experiment import Experiment
from autoimprove.system.git import Repository
from autoimprove.system.secrets import redact_within, secrets
from autoimprove.text import printable

_OBJECT_ID = re.compile(r"[0-9a-f]{4,64}")
PIECE_BYTES = 2**16


class Diff(NamedTuple):
    text: str
    truncated: bool = False

    @property
    def shown(self) -> str:
        return printable(self.text)


def read_diffs(folder: Path, experiments: Sequence[Experiment], limits: dict[int, int]) -> dict[int, Diff]:
    """Diffs by experiment id, each within its limit in bytes. Those that git no longer has are left out."""
    if not (repo := repository_of(folder)):
        return {}
    found = existing_commits(
        repo, {name for each in experiments for name in (each.commit, each.parent) if name}
    )
    wanted = [
        each for each in experiments if each.commit in found and (not each.parent or each.parent in found)
    ]
    requests = "".join(
        " ".join(found[name] for name in (each.commit, each.parent) if name) + "\n" for each in wanted
    )
    # Through a file, so that a generated giant costs no memory.
    with tempfile.TemporaryFile() as patches:
        options = ("-p", "--always", "--root", "-M", "--no-ext-diff")
        repo.raw("diff-tree", "--stdin", *options, stdin=requests.encode(), into=patches)
        patches.seek(0)
        headers = [f"{found[each.commit or '']}\n".encode() for each in wanted]
        diffs = _split(patches, headers, [limits[each.id] for each in wanted])
    return {each.id: diff for each, diff in zip(wanted, diffs, strict=False)}


def untested_places(text: str, untested: Mapping[str, Sequence[int]], path: str = "") -> list[int]:
    """Which lines of a diff, counted from 0, are ones that no check runs. `path` is for a diff with no heading."""
    wanted, places, number = set(untested.get(path, ())), [], None
    for place, line in enumerate(text.split("\n") if untested else ()):
        if line.startswith("diff --git "):
            number = None
        elif hunk := re.match(r"@@ -\S+ \+(\d+)", line):
            number = int(hunk[1])
        elif number is None and line.startswith("+++ "):
            wanted = set(untested.get(_path_in(line), ()))
        elif number is not None and line.startswith(("+", " ")):
            if number in wanted and line.startswith("+"):
                places.append(place)
            number += 1
    return places


def _path_in(heading: str) -> str:
    """git puts a tab after a name with a space in it, and quotes an odd name as C would."""
    name = heading.removeprefix("+++ ").removesuffix("\t")
    if re.fullmatch(r'"([^"\\]|\\.)*"', name):
        name = ast.literal_eval(name)
    return name.removeprefix("b/")


def repository_of(folder: Path) -> Repository | None:
    try:
        return Repository.containing(folder)
    except AutoimproveError:
        return None  # A copied .autoimprove/ is still worth reading.


def existing_commits(repo: Repository, names: set[str]) -> dict[str, str]:
    """Full ids, by the name given, of the commits that the repository holds."""
    asked = [name for name in names if _OBJECT_ID.fullmatch(name)]
    stdin = "".join(f"{name}\n" for name in asked).encode()
    answers = repo("cat-file", "--batch-check=%(objectname) %(objecttype)", stdin=stdin).splitlines()
    return {name: row.split()[0] for name, row in zip(asked, answers, strict=True) if row.endswith(" commit")}


def _split(patches: IO[bytes], headers: list[bytes], limits: list[int]) -> list[Diff]:
    """Each patch follows a line with its commit's id, which no line of a patch can be."""
    bodies: list[bytearray] = []
    line_start = True
    while piece := patches.readline(PIECE_BYTES):
        if line_start and len(bodies) < len(headers) and piece == headers[len(bodies)]:
            bodies.append(bytearray())
        elif bodies and len(bodies[-1]) <= limits[len(bodies) - 1]:
            bodies[-1] += piece
        line_start = piece.endswith(b"\n")
    known = secrets()
    return [bounded(body, limit, known) for body, limit in zip(bodies, limits, strict=False)]


def bounded(body: bytes | bytearray, limit: int, known: dict[str, str]) -> Diff:
    # Redacted before it is cut, so that a cut leaves no part of a key.
    text: str = redact_within(body.decode(errors="replace"), known)
    return Diff(text[:limit], len(body) > limit)
