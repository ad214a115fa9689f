"""SQLite, through Python's own module."""

import sqlite3
import time
import zlib
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from itertools import groupby
from pathlib import Path

from autoimprove.sql.database import Answer, Column, ForeignKey, Row, SqlError, Table, literal, quoted
from autoimprove.sql.settings import Settings

_TABLES = """
SELECT name FROM pragma_table_list
WHERE schema = 'main' AND type = 'table' AND name NOT LIKE 'sqlite^_%' ESCAPE '^' ORDER BY name
"""
_DEFINITIONS = """
SELECT sql FROM sqlite_master AS each
WHERE sql IS NOT NULL AND name NOT LIKE 'sqlite^_stat%' ESCAPE '^'
  AND name NOT IN (SELECT name FROM pragma_index_list(each.tbl_name) WHERE NOT "unique")
UNION SELECT 'PRAGMA journal_mode = ' || journal_mode FROM pragma_journal_mode
"""
_UNIQUE_COLUMNS = """
SELECT lower(part.name) FROM pragma_index_list(?) AS each, pragma_index_info(each.name) AS part WHERE each."unique"
"""


@contextmanager
def open_database(folder: Path, settings: Settings) -> Iterator["Sqlite"]:
    folder.mkdir(exist_ok=True)
    file = folder / "database.sqlite"
    with closing(_connect(file, "rwc")) as owner, closing(_connect(file, "ro")) as reader:
        owner.execute("PRAGMA synchronous = OFF")
        yield Sqlite(owner, reader)


def file_format() -> str:
    return "SQLite 3"


class Sqlite:
    def __init__(self, owner: sqlite3.Connection, reader: sqlite3.Connection) -> None:
        self._owner, self._reader = owner, reader
        owner.create_function("crc32", 1, zlib.crc32, deterministic=True)

    def load(self, script: str) -> None:
        with _errors():
            self._owner.executescript(script)
            self._owner.commit()

    def copy_source(self, source: str) -> None:
        with _errors(source), closing(_connect(Path(source), "ro")) as original:
            original.backup(self._owner)

    def migrate(self, scripts: Mapping[str, str]) -> None:
        for name, script in scripts.items():
            with _errors(name):
                self.load(script)

    def ask(self, query: str) -> Answer:
        with _errors():
            cursor = self._reader.execute(query)
            names = [each[0] for each in cursor.description or ()]
            return Answer(names, cursor.fetchall(), list(range(1, len(names) + 1)))

    def time(self, query: str) -> float:
        start = time.perf_counter()
        self.ask(query)
        return time.perf_counter() - start

    def explain(self, query: str) -> str:
        depth: dict[object, int] = {0: 0}
        lines = []
        for step, parent, _, detail in self.ask(f"EXPLAIN QUERY PLAN {query}").rows:
            depth[step] = depth[parent] + 1
            lines.append("  " * depth[parent] + str(detail))
        return "\n".join(lines)

    def definitions(self) -> list[str]:
        return [str(text) for (text,) in self.execute(_DEFINITIONS)]

    def tables(self) -> list[Table]:
        names = [str(name) for (name,) in self.execute(_TABLES)]
        return [Table(_name(name), self._columns(name), self._foreign_keys(name)) for name in names]

    def size_kb(self) -> int:
        used = "(page_count - freelist_count) * page_size / 1024"
        tables = "pragma_page_count, pragma_freelist_count, pragma_page_size"
        return int(self._owner.execute(f"SELECT {used} FROM {tables}").fetchone()[0])

    def execute(self, statement: str) -> list[Row]:
        with _errors():
            return self._owner.execute(statement).fetchall()

    def select(self, table: Table, clauses: str) -> list[Row]:
        return self.execute(f"SELECT {_column_list(table)} FROM {table.name} {clauses}")

    def insert(self, table: Table, row: Row) -> None:
        values = ", ".join(map(literal, row))
        self.execute(f"INSERT OR ABORT INTO {table.name} ({_column_list(table)}) VALUES ({values})")

    def empty(self, tables: list[Table]) -> None:
        for table in tables:
            self.execute(f"DELETE FROM {table.name}")

    def row_hash(self, table: Table) -> str:
        joined = " || ".join(f"quote({quoted(each.name)})" for each in table.columns)
        return f"crc32(CAST({joined} AS BLOB))"

    def _columns(self, table: str) -> tuple[Column, ...]:
        unique = {name for (name,) in self._owner.execute(_UNIQUE_COLUMNS, [table])}
        listed = self._owner.execute(
            'SELECT lower(name), lower(type), "notnull", pk FROM pragma_table_info(?)', [table]
        )
        return tuple(
            Column(name, kind, not (required or primary), bool(primary or name in unique))
            for name, kind, required, primary in listed
        )

    def _foreign_keys(self, table: str) -> tuple[ForeignKey, ...]:
        # A key that names no column of its parent means the primary key.
        listed = self._owner.execute(
            """SELECT id, "table", lower("from"), lower(coalesce("to",
                 (SELECT name FROM pragma_table_info("table") WHERE pk = seq + 1), ''))
               FROM pragma_foreign_key_list(?) ORDER BY id, seq""",
            [table],
        )
        return tuple(
            ForeignKey(_name(parent), {child: theirs for _, _, child, theirs in parts})
            for (_, parent), parts in groupby(listed, lambda row: row[:2])
        )


def _name(table: str) -> str:
    """In one letter case, since a foreign key may spell its parent in another."""
    return quoted(table.encode().lower().decode())


def _column_list(table: Table) -> str:
    return ", ".join(quoted(each.name) for each in table.columns)


def _connect(file: Path, mode: str) -> sqlite3.Connection:
    connection = sqlite3.connect(f"{file.resolve().as_uri()}?mode={mode}", uri=True, isolation_level=None)
    connection.set_authorizer(_no_other_file)
    return connection


def _no_other_file(action: int, name: str | None, *_: str | None) -> int:
    """ATTACH and VACUUM INTO could reach the user's own database. A plain VACUUM attaches one with no name."""
    return sqlite3.SQLITE_DENY if action == sqlite3.SQLITE_ATTACH and name != "" else sqlite3.SQLITE_OK


@contextmanager
def _errors(place: str = "") -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, SqlError) as error:
        raise SqlError(f"{place}: {error}" if place else str(error)) from None
