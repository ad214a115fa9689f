"""What the commands need of a database. Each engine is a module: `sqlite` and `postgres`."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Protocol

from autoimprove.errors import AutoimproveError
from autoimprove.sql.settings import Settings

Value = str | int | float | Decimal | bytes | None
Row = tuple[Value, ...]


class SqlError(AutoimproveError):
    """The database refused a statement."""


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    nullable: bool
    # Whether it is part of the primary key or of a unique index.
    key: bool
    # An enum's values.
    labels: tuple[str, ...] = ()


@dataclass(frozen=True)
class ForeignKey:
    parent: str
    # From each column of the child to the parent's.
    columns: dict[str, str]


@dataclass(frozen=True)
class Table:
    # As it is written in a statement, with any quotes.
    name: str
    # Without those that the database computes.
    columns: tuple[Column, ...]
    foreign_keys: tuple[ForeignKey, ...]


@dataclass(frozen=True)
class Answer:
    columns: list[str]
    rows: list[Row]
    # The positions, from 1, of the columns that ORDER BY accepts.
    sortable: list[int]


class Driver(Protocol):
    """An engine's module."""

    def open_database(self, folder: Path, settings: Settings) -> AbstractContextManager["Database"]:
        """The one in `folder`, which is made if it is missing. Its parent is for this database alone."""

    def file_format(self) -> str:
        """A folder opens only where this is the same as when it was made."""


class Database(Protocol):
    """A database of our own. Every method may raise SqlError."""

    # Making it.

    def load(self, script: str) -> None:
        """Run one of the project's own migrations or seeds, with every right."""

    def copy_source(self, source: str) -> None:
        """Take the schema and the rows of the user's own database, which is only read."""

    def migrate(self, scripts: Mapping[str, str]) -> None:
        """Run what a candidate may have written, by file name, with no right beyond this database."""

    # A candidate's queries, which can only read.

    def ask(self, query: str) -> Answer: ...

    def time(self, query: str) -> float:
        """Seconds until every row has arrived."""

    def explain(self, query: str) -> str: ...

    # Looking at it, and changing its rows.

    def definitions(self) -> list[str]:
        """The schema and the settings, without the plain indexes and statistics that a candidate may change."""

    def tables(self) -> list[Table]: ...

    def size_kb(self) -> int: ...

    def execute(self, statement: str) -> list[Row]:
        """With no foreign key enforced."""

    def select(self, table: Table, clauses: str) -> list[Row]:
        """Rows in the form that `insert` takes."""

    def insert(self, table: Table, row: Row) -> None: ...

    def empty(self, tables: list[Table]) -> None: ...

    def row_hash(self, table: Table) -> str:
        """An expression for a number that depends on a row's values alone, for `select`'s clauses."""


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(value: Value) -> str:
    match value:
        case None:
            return "NULL"
        case str():
            return "'" + value.replace("'", "''") + "'"
        case bytes():
            return f"X'{value.hex()}'"
    # In brackets, or `1-:n` would become a comment.
    return f"({value})" if value < 0 else str(value)
