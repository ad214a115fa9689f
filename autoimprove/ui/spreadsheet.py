"""The experiments as CSV."""

import csv
import io

from autoimprove.journal.state import RunState
from autoimprove.objectives.choose import objective_of
from autoimprove.text import printable

_COLUMNS = (
    *("id", "title", "status", "reason", "score", "baseline_score", "delta_pct", "confidence", "runs"),
    *("duration_s", "cost_usd", "commit", "files_changed", "supersedes", "flags", "stuck", "timestamp"),
    *("provider", "reasoning", "evidence", "parent_id", "lines_changed"),
)
# Some spreadsheets read the full-width forms as operators too.
_FORMULA_STARTS = tuple("=+-@＝＋－＠")


def as_csv(state: RunState) -> str:
    metrics = sorted({name for each in state.experiments for name in each.metrics})
    sheet = io.StringIO()
    # Quoting all text keeps it in one cell where the separator is a semicolon.
    writer = csv.writer(sheet, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerow(map(_cell, (*_COLUMNS, "basis", "unit", *(f"metric:{name}" for name in metrics))))
    basis = objective_of(state).basis(state)
    for _, each in sorted(state.by_id.items()):
        values = [getattr(each, column) for column in _COLUMNS]
        writer.writerow(map(_cell, (*values, basis, state.unit, *map(each.metrics.get, metrics))))
    return sheet.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, tuple):
        value = "; ".join(map(str, value))
    if not isinstance(value, str):
        return value
    text = printable(value).strip()
    return f"'{text}" if text.startswith(_FORMULA_STARTS) else text
