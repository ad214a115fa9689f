"""All that a change must leave as it is: each query's rows, the tables' rows, and the schema but for indexes."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from decimal import Decimal

from autoimprove.sql.awkward import awkward_sets
from autoimprove.sql.database import Database, Row, SqlError, Value
from autoimprove.sql.queries import Query

_MOST_ROWS_SHOWN = 2000


def describe(
    database: Database, queries: Sequence[Query], seed: str, constants: Sequence[Value]
) -> list[str]:
    """Lines to compare with the baseline's. The small sets come first, since a difference is easiest to read there."""
    lines = [f"schema: {' '.join(each.split())}" for each in database.definitions()]
    for table in database.tables():
        ((rows, checksum),) = database.execute(
            f"SELECT count(*), sum({database.row_hash(table)}) FROM {table.name}"
        )
        lines.append(f"table {table.name}: {_value(rows)} rows, checksum {_value(checksum)}")
    on_real_data = [line for query in queries for line in _answer(database, query, "your data")]
    for name in awkward_sets(database, seed, constants):
        for query in queries:
            try:
                lines += _answer(database, query, name)
            except SqlError:  # Such as a division by zero, which the baseline may have too.
                lines.append(f"{query.name} on {name}: fails")
    return lines + on_real_data


def _answer(database: Database, query: Query, data: str) -> list[str]:
    answer = query.ask(database)
    # SQLite names a column with no alias after its expression, which any rewrite changes.
    columns = [name if re.fullmatch(r"\w+", name) else "?" for name in answer.columns]
    lines = [f"columns {', '.join(columns)}{'; ordered' * query.ordered}"]
    if query.ordered or query.limited:
        # An index may reorder ties. Breaking them both ways hides that, but not a dropped term of ORDER BY.
        for direction in ("ASC", "DESC"):
            text = query.with_ties_broken([f"{at} {direction}" for at in answer.sortable])
            lines += _listing([_row(each) for each in database.ask(text).rows])
    else:
        lines += _listing(sorted(map(_row, answer.rows)))
    return [f"{query.name} on {data}: {line}" for line in lines]


def _listing(rows: list[str]) -> Iterator[str]:
    yield from rows[:_MOST_ROWS_SHOWN]
    if rest := "\n".join(rows[_MOST_ROWS_SHOWN:]):
        yield f"further rows with the checksum {hashlib.sha256(rest.encode()).hexdigest()[:16]}"
    yield f"{len(rows)} rows"


def _row(row: Row) -> str:
    return f"({', '.join(map(_value, row))})"


def _value(value: Value) -> str:
    """Equal numbers read alike. A sum of floats depends on its order in the last digits, so those are left out."""
    if isinstance(value, float | Decimal):
        exact = Decimal(value)
        if exact.is_finite() and exact == int(exact) and (isinstance(value, Decimal) or abs(value) < 1e9):
            return str(int(exact))
        return f"{float(value):.{9 if isinstance(value, float) else 15}g}"
    return "NULL" if value is None else repr(value)
