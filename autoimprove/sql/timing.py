"""What the queries take, and what the indexes cost."""

import statistics
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress

from autoimprove.sql.database import Database, Row, SqlError, Table, literal, quoted
from autoimprove.sql.queries import Query

_FEWEST_RUNS, _MOST_RUNS, _ENOUGH_S = 3, 30, 0.02
# The engine repeats the whole command, so a query that takes this long is timed only once in each.
_SLOW_S = 0.1
_ROWS_WRITTEN = 600
_MOST_EXPLAINED = 3


def report(database: Database, queries: Sequence[Query]) -> Iterator[str]:
    for query in queries:
        yield f"BENCH {query.name}={1000 * _seconds(database, query):.4g} ms"
    yield f"METRIC size_kb={database.size_kb()}"
    yield f"METRIC write_ms={1000 * _write_seconds(database):.4g}"


def plans(database: Database, queries: Sequence[Query]) -> Iterator[str]:
    timed = sorted(((_seconds(database, query), query) for query in queries), key=lambda pair: -pair[0])
    for seconds, query in timed[:_MOST_EXPLAINED]:
        yield f"{query.name} takes {1000 * seconds:.3g} ms:\n{database.explain(query.text)}\n"


def _seconds(database: Database, query: Query) -> float:
    query.ask(database)  # Fills the cache, as on a server that is in use.
    times = [database.time(query.text)]
    if times[0] >= _SLOW_S:
        return times[0]
    while len(times) < _FEWEST_RUNS or (len(times) < _MOST_RUNS and sum(times) < _ENOUGH_S):
        times.append(database.time(query.text))
    return statistics.median(times)


def _write_seconds(database: Database) -> float:
    """Inserting some of each table's own rows, one by one. Every index of the table makes that slower."""
    tables = [each for each in database.tables() if each.columns]
    limit = f"LIMIT {max(10, _ROWS_WRITTEN // max(1, len(tables)))}"
    return sum(_insert_again(database, table, database.select(table, limit)) for table in tables)


def _insert_again(database: Database, table: Table, rows: list[Row]) -> float:
    database.execute("BEGIN")
    for row in rows:
        parts = zip(table.columns, row, strict=True)
        key = [
            f"{quoted(each.name)} = {literal(value)}"
            for each, value in parts
            if each.key and value is not None
        ]
        if key:
            database.execute(f"DELETE FROM {table.name} WHERE {' AND '.join(key)}")
    database.execute("SAVEPOINT deleted")
    times = []
    for _ in range(_FEWEST_RUNS):
        start = time.perf_counter()
        # A constraint on an expression may refuse a row's second copy.
        with suppress(SqlError):
            for row in rows:
                database.insert(table, row)
        times.append(time.perf_counter() - start)
        database.execute("ROLLBACK TO deleted")
    database.execute("ROLLBACK")
    return min(times)
