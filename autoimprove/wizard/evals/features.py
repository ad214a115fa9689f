"""A classifier's rows as objects. CSV has only text, so this decides which columns hold numbers."""

import math
import re
import unicodedata
from typing import Any

from autoimprove.dialog import Dialog
from autoimprove.errors import UsageError
from autoimprove.wizard.evals.tables import Table

_GAP = re.compile(r"|na|n/a|nan|null|none|\?|-|#[\w/]+[!?]?", re.IGNORECASE)
_PLAIN = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_DECIMAL_COMMA = re.compile(r"[-+]?\d+(,\d+)?")
_MAYBE_THOUSANDS = re.compile(r"[-+]?([1-9]\d{0,2},\d{3}|\d+)")
_GROUPED = re.compile(r"[-+]?\d{1,3}([.,' ]\d{3})+([.,]\d+)?")


def feature_rows(dialog: Dialog, table: Table, columns: list[str]) -> list[Any]:
    rows = [{column: row.get(column) for column in columns} for _, row in table.rows]
    for column in columns if table.delimiter else ():
        for row, number in zip(rows, _numbers(dialog, table, column), strict=False):
            row[column] = number
    return rows


def _numbers(dialog: Dialog, table: Table, column: str) -> list[float | None]:
    """The column's numbers, with None for the gaps. Empty if it is a column of text."""
    cells = [
        unicodedata.normalize("NFKC", row.get(column, "")).replace("\u2212", "-") for _, row in table.rows
    ]
    present = [cell for cell in cells if not _GAP.fullmatch(cell)]
    if not present or any(re.fullmatch(r"0\d+", cell) for cell in present):  # 007 is a code.
        return []
    odd = [cell for cell in present if not _PLAIN.fullmatch(cell)]
    if odd and _all(_DECIMAL_COMMA, present) and not _all(_MAYBE_THOUSANDS, present):
        cells = [cell.replace(",", ".") for cell in cells]
    elif odd:
        problem = (
            f"{table.name}:{table.rows[cells.index(odd[0])][0]}: {odd[0]} under {column} is no plain number"
        )
        if all(_GROUPED.fullmatch(cell) or _DECIMAL_COMMA.fullmatch(cell) for cell in odd):
            raise UsageError(f"{problem}.", "Write numbers with a decimal point and no thousands separator.")
        if len(odd) < len(present):
            dialog.warn(f"{problem}, so the whole column is passed on as text.")
        return []
    return [None if _GAP.fullmatch(cell) else _number(cell) for cell in cells]


def _all(pattern: re.Pattern[str], cells: list[str]) -> bool:
    return all(map(pattern.fullmatch, cells))


def _number(text: str) -> float | None:
    if re.fullmatch(r"[-+]?\d{1,100}", text):
        return int(text)
    return float(text) if math.isfinite(float(text)) else None
