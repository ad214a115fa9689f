"""Which cases a candidate quotes. Code that holds a case's input and its answer says nothing about other cases."""

import ast
import csv
import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

from autoimprove.journal.state import RunState
from autoimprove.spec.encoding import decode
from autoimprove.spec.model import Spec
from autoimprove.spec.scope import Scope
from autoimprove.system.project import Project

MOST_EXAMPLES = 5
_DATA = (".jsonl", ".json", ".csv", ".tsv", ".txt")
_MOST_FILES, _MOST_BYTES = 40, 8 * 2**20
# So long a text is no coincidence. A shorter one counts only with another field of its case this near.
_DISTINCTIVE, _NEAR = 15, 30
_BETWEEN_FIELDS = re.compile(
    r"""["|\t]|(?<!\w)'|'(?!\w)|[-=]>|\b(?:input|question|query|expected|wanted|want|got|answer|output|label)\b[:=]?""",
    re.I,
)


class Quotes:
    """`texts` are what the baseline said of each case, in its order."""

    def __init__(self, project: Project, base: str, scope: Scope, texts: Mapping[str, str]) -> None:
        self._project, self._base, self._scope, self._texts = project, base, scope, texts

    def of(self, commit: str) -> tuple[str, ...]:
        """The cases that the changes since the baseline quote."""
        lines = (
            self._project.repo.diff(self._base, commit, "-U0", "--text").split("\n") if self._texts else []
        )
        added, removed = (_plain(" ".join(line[1:] for line in lines if line[:1] == sign)) for sign in "+-")
        uses = Counter(field for fields in self._fields.values() for field in fields)

        def is_quoted(field: str, fields: set[str]) -> bool:
            if uses[field] > 1 or field not in added or field in removed:
                return False
            around = (
                added[max(0, each.start() - _NEAR) : each.end() + _NEAR]
                for each in re.finditer(re.escape(field), added)
            )
            others = [other for other in fields if other not in field and field not in other]
            return len(field) >= _DISTINCTIVE or any(other in text for text in around for other in others)

        return tuple(
            name for name, fields in self._fields.items() if any(is_quoted(each, fields) for each in fields)
        )

    @cached_property
    def _fields(self) -> dict[str, set[str]]:
        """By case: its id, the parts of its text, and the values of its row in any table that holds the cases."""
        found = {name: set(_BETWEEN_FIELDS.split(text)) for name, text in self._texts.items()}
        for table in self._tables() if found else ():
            rows = [set(_leaves(row)) for row in table]
            named = [row & found.keys() for row in rows]
            by_id = len(set().union(*(names for names in named if len(names) == 1))) > len(found) / 2
            in_order = [{name} for name in found] if len(rows) == len(found) else []
            for row, names in zip(rows, named if by_id else in_order, strict=False):
                for name in names:
                    found[name] |= row
        # A bare number as an id would be met by chance.
        ids = {name: set() if name.isdecimal() else {name} for name in found}
        return {
            name: {plain for each in (fields - {name}) | ids[name] if (plain := _plain(each)).strip()}
            for name, fields in found.items()
        }

    def _tables(self) -> Iterator[list[Any]]:
        project, scope = self._project, self._scope
        fixed = [
            path for path in project.files(self._base) if scope.refusal(path) and not scope.is_holdout(path)
        ]
        wanted = [
            path for path in fixed if path.endswith(_DATA) or (path.endswith(".py") and path in scope.scripts)
        ]
        wanted.sort(
            key=lambda path: path not in scope.protected_files and not re.search("case|eval|test|quer", path)
        )
        for path in wanted[:_MOST_FILES]:
            blob = f"{self._base}:{project.to_root(path)}"
            if 0 < int(project.repo.maybe("cat-file", "-s", blob) or 0) <= _MOST_BYTES:
                with suppress(ValueError, SyntaxError, RecursionError, csv.Error):
                    yield from _tables_in(path, decode(project.repo.read_blob(blob)).text)


def quotes_for(project: Project, spec: Spec, state: RunState) -> Quotes:
    return Quotes(
        project, state.base_commit, state.setup_for(spec).scope(project, spec), state.baseline.case_texts
    )


def _tables_in(path: str, text: str) -> Iterator[list[Any]]:
    lines = [line for line in text.splitlines() if line.strip()]
    if path.endswith(".jsonl"):
        yield [json.loads(line) for line in lines]
    elif path.endswith(".json"):
        document = json.loads(text)
        if isinstance(document, list):
            yield document
        elif isinstance(document, dict):
            yield list(document.items())
            yield from (each for each in document.values() if isinstance(each, list))
    elif path.endswith(".py"):
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, ast.Assign) and isinstance(node.value, ast.List | ast.Tuple | ast.Dict):
                with suppress(ValueError, TypeError):
                    value = ast.literal_eval(node.value)
                    yield list(value.items() if isinstance(value, dict) else value)
    elif lines:
        rows = list(csv.reader(lines, delimiter=max("\t|;,", key=lines[0].count)))
        yield from (rows, rows[1:])


def _leaves(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list | tuple):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _leaves(each)
    else:
        yield str(value)


def _plain(text: str) -> str:
    """Words alone, so that quoting, escapes, letter case and line breaks hide nothing."""
    words = re.findall(r"[^\W_]+", re.sub(r"\\[nt]", " ", text.casefold()))
    return f" {' '.join(words)} "
