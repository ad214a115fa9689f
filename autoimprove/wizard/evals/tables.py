"""Reads CSV, JSON, JSON Lines and plain lists, as spreadsheets, editors and exports save them."""

import csv
import io
import json
import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from autoimprove.errors import UsageError
from autoimprove.spec.encoding import decode

MAX_BYTES = 50 * 2**20
_DELIMITERS = ",;\t|"
_NO_DELIMITER = "\x1f"
_BETWEEN_DOCUMENTS = re.compile(r"(?:[\s,\ufeff\x1a\x1e]|(?:#|//)[^\n]*)*")

Row = tuple[int, dict[str, Any]]
_Record = tuple[int, list[str]]


@dataclass(frozen=True)
class Table:
    name: str
    columns: list[str]
    # Each with its line number.
    rows: list[Row]
    # None for JSON, whose values have their own types.
    delimiter: str | None = None


def column_key(name: str) -> str:
    """`Expected Answer`, `expectedAnswer` and `expected_answer` are one name."""
    return re.sub(r"[\W_]+", "", name.casefold())


def read_table(path: Path, name: str, known: Collection[str]) -> Table:
    """`known` holds the keys of likely column names, which tell the header from a title above it."""
    text = _read(path, name)
    start = _skip(text, 0)
    if start == len(text):
        raise UsageError(f"{name} is empty.", "Put one case on each line.")
    if path.suffix.lower() in (".json", ".jsonl", ".ndjson") or re.match(r'\{\s*"|\[\s*[\[{"]', text[start:]):
        return _json_table(text, name)
    return _csv_table(text, name, known, plain_list=path.suffix.lower() == ".txt")


def _read(path: Path, name: str) -> str:
    if not path.is_file():
        raise UsageError(f"There is no file {name}.", "Give the path of a CSV or JSONL file.")
    if path.stat().st_size > MAX_BYTES:
        raise UsageError(f"{name} is over {MAX_BYTES // 2**20} MiB.", "Take a sample of its rows.")
    data = path.read_bytes()
    text = decode(data).text
    if "\0" in text or data.startswith((b"PK\x03\x04", b"\x1f\x8b")):
        raise UsageError(f"{name} is not a text file that can be read.", "Save it as CSV (UTF-8) or JSONL.")
    text = re.sub(r"\r+\n?", "\n", text).rstrip("\x1a")
    fenced = re.fullmatch(r"\s*```\w*(\n.*\n)```\s*", text, re.DOTALL)  # As copied from a chat.
    return fenced[1] if fenced else text


def _skip(text: str, at: int) -> int:
    gap = _BETWEEN_DOCUMENTS.match(text, at)
    return gap.end() if gap else at


def _json_table(text: str, name: str) -> Table:
    documents: list[tuple[int, Any]] = []
    decoder, at, counted, line = json.JSONDecoder(), 0, 0, 1
    while (at := _skip(text, at)) < len(text):
        line, counted = line + text.count("\n", counted, at), at
        try:
            document, at = decoder.raw_decode(text, at)
        except (json.JSONDecodeError, RecursionError) as error:
            where, why = getattr(error, "lineno", line), getattr(error, "msg", "nested too deeply")
            raise UsageError(f"{name}:{where}: not valid JSON ({why}).", "Mend that line.") from None
        documents.append((line, document))
    if len(documents) == 1 and (items := _only_list(documents[0][1])) is not None:
        documents = list(enumerate(items, 1))
    rows = [(line, _as_row(document)) for line, document in documents]
    return Table(name, list(dict.fromkeys(key for _, row in rows for key in row)), rows)


def _only_list(document: Any) -> list[Any] | None:
    """The cases in `[...]` or in `{"cases": [{...}]}`."""
    if isinstance(document, dict):
        lists = [value for value in document.values() if isinstance(value, list) and value]
        return next((each for each in lists if isinstance(each[0], dict)), None)
    return document if isinstance(document, list) else None


def _as_row(document: Any) -> dict[str, Any]:
    if isinstance(document, list) and len(document) == 2:
        return {"input": document[0], "expected": document[1]}
    return document if isinstance(document, dict) else {"input": document}


def _csv_table(text: str, name: str, known: Collection[str], plain_list: bool) -> Table:
    if declared := re.match(r'"?sep=(.)"?\n', text):
        text = "\n" + text[declared.end() :]
    delimiter = declared[1] if declared else max(_DELIMITERS, key=lambda each: _fit(text, each, known))
    named, _, width = _fit(text, delimiter, known)
    lines = [(number, line.strip()) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    if not lines or (not named and plain_list and column_key(lines[0][1]) not in known):
        return Table(name, ["input"], [(number, {"input": line}) for number, line in lines], delimiter)
    if width < 2 or (not named and column_key(lines[0][1]) in known):
        delimiter = _NO_DELIMITER
    records = _records(text, delimiter, name)
    at = _header_index(records, known)
    header = records[at][1]
    if repeated := [cell for cell in header if cell and header.count(cell) > 1]:
        raise UsageError(f"{name}:{records[at][0]}: two columns are named {repeated[0]}.", "Rename one.")
    rows = []
    for line, cells in records[at + 1 :]:
        if any(cells[len(header) :]):
            raise UsageError(
                f"{name}:{line}: {len(cells)} values under {len(header)} column names.",
                f'Put "quotes" round any value that holds a {delimiter!r}.',
            )
        if cells != header:  # Joined files repeat it.
            rows.append((line, {column: cell for column, cell in zip(header, cells, strict=False) if column}))
    return Table(name, [column for column in header if column], rows, delimiter)


def _records(text: str, delimiter: str, name: str | None = None) -> list[_Record]:
    """Given the file's name, it also refuses broken quoting."""
    csv.field_size_limit(MAX_BYTES)
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    records, line = [], 1
    for cells in reader:
        if any(cell.strip() for cell in cells):
            records.append((line, [cell.strip().lstrip("\ufeff") for cell in cells]))
        if name and reader.line_num > line:
            _refuse_open_quote(text, delimiter, f"{name}:{line}", line, reader.line_num)
        line = reader.line_num + 1
    return records


def _refuse_open_quote(text: str, delimiter: str, place: str, first: int, last: int) -> None:
    """A record of several lines is fine, unless a stray quote swallowed the rows that follow it."""
    lines = [line + "\n" for line in text.split("\n", last)[first - 1 : last]]
    try:
        list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        raise UsageError(f"{place}: a quote is never closed.", 'Close it, or double it: "".') from None


def _header_index(records: list[_Record], known: Collection[str]) -> int:
    """The first row that is about as full as any: titles and notes above it are narrower."""
    filled = [sum(map(bool, cells)) for _, cells in records[:30]]
    for at, amount in enumerate(filled):
        if amount >= max(filled) - 1 and amount > 1 and _names(records[at][1], known):
            return at
    return next(at for at, amount in enumerate(filled) if amount >= min(max(filled), 2))


def _names(cells: list[str], known: Collection[str]) -> int:
    return sum(column_key(cell) in known for cell in cells)


def _fit(text: str, delimiter: str, known: Collection[str]) -> tuple[int, float, int]:
    """How well a delimiter splits the text: known names, share of rows as wide as the header, width."""
    records = _records(text[: 2**16], delimiter)
    if not records:
        return 0, 0.0, 0
    at = _header_index(records, known)
    header = records[at][1]
    if len(header) < 2:
        return 0, 0.0, 1
    even = sum(len(cells) == len(header) for _, cells in records[at:]) / len(records)
    return _names(header, known), even, len(header)
