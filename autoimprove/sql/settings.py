"""improve-sql.toml: which files are the queries, the migrations and the data."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

import msgspec

from autoimprove.errors import UsageError
from autoimprove.spec.encoding import decode

FILE = "improve-sql.toml"

Engine = Literal["postgresql", "sqlite"]
Scalar = str | int | float | bool

_OTHER_NAMES = {"postgres": "postgresql", "sqlite3": "sqlite"}
# What undoes a migration: a file of its own (golang-migrate, Diesel, Flyway), or the end of the same file.
_DOWN_FILE = re.compile(r"(^|[/._])down\.sql$|(^|/)U\d[^/]*__", re.IGNORECASE)
_DOWN_SECTION = re.compile(r"^--\s*(migrate:down|\+(goose|migrate) down)\b.*", re.I | re.M | re.S)


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Paths are relative to the project folder. A folder stands for the .sql files below it."""

    engine: Engine
    queries: tuple[str, ...]
    migrations: tuple[str, ...] = ()
    # The migrations that come before the data. Any other is applied to the loaded database.
    applied: tuple[str, ...] = ()
    seed: tuple[str, ...] = ()
    # A database to copy in place of the seed: an SQLite file, or the variable that holds a PostgreSQL address.
    source: str = ""
    locale: str = ""
    # Values that the queries compare with, so that generated rows land on both sides of each condition.
    values: tuple[Scalar, ...] = ()
    parameters: dict[str, Scalar] = {}

    def later_migrations(self) -> list[str]:
        applied = sql_files(self.applied)
        return [path for path in sql_files(self.migrations) if path not in applied]


def load_settings() -> Settings:
    try:
        written = msgspec.toml.decode(read_text(FILE))
        if isinstance(engine := written.get("engine"), str):
            written["engine"] = _OTHER_NAMES.get(engine.lower(), engine.lower())
        return msgspec.convert(written, Settings)
    except msgspec.DecodeError as error:
        raise UsageError(
            f"{FILE}: {error}.", "Correct it. The manual's page on SQL lists its keys."
        ) from None


def sql_files(entries: Iterable[str]) -> list[str]:
    found: list[str] = []
    for entry in map(Path, entries):
        below = (path.as_posix() for path in entry.rglob("*.[sS][qQ][lL]"))
        found += in_order_of_applying(below) if entry.is_dir() else [entry.as_posix()]
    return list(dict.fromkeys(found))


def in_order_of_applying(paths: Iterable[str]) -> list[str]:
    """By version, so that V2 comes before V10, and without the files that undo a migration."""

    def version(path: str) -> str:
        return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path)

    return sorted((path for path in paths if not _DOWN_FILE.search(path)), key=version)


def read_script(path: str) -> str:
    return _DOWN_SECTION.sub("", read_text(path))


def read_text(path: str) -> str:
    try:
        return decode(Path(path).read_bytes()).text
    except FileNotFoundError:
        remedy = (
            "`autoimprove init --type sql` writes it." if path == FILE else f"Restore it, or correct {FILE}."
        )
        raise UsageError(f"There is no file {path}.", remedy) from None
