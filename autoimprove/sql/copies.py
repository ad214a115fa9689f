"""From the project's files to a throwaway database: the snapshot, the built copy, and a copy of that."""

import hashlib
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from autoimprove.errors import NotReady
from autoimprove.sql.database import Database, Driver, SqlError
from autoimprove.sql.settings import FILE, Settings, read_script, sql_files

# The database, loaded once. A live database changes, and a seed may use the clock, but both sides need the same rows.
SNAPSHOT = Path(".sql-snapshot")
# The data with the later migrations applied, so that a sample need only copy it.
_BUILT = Path(".sql-build")


@contextmanager
def throwaway(settings: Settings) -> Iterator[Database]:
    with _scratch(build(settings)) as folder, _driver(settings).open_database(folder, settings) as database:
        yield database


def build(settings: Settings) -> Path:
    later = {path: read_script(path) for path in settings.later_migrations()}
    snapshot = _snapshot_folder(settings)
    taken_at = snapshot.stat().st_mtime_ns if snapshot.exists() else None
    if taken_at and not later:
        return snapshot
    if settings.source and not taken_at:
        raise NotReady(
            f"{SNAPSHOT}/ has no copy of {settings.source} that goes with {FILE} and this database version.",
            "Take one: autoimprove sql snapshot",
        )
    built = _BUILT / _digest(snapshot.name, taken_at, later)
    if not built.exists():
        with _made(built, settings, snapshot if taken_at else None) as database:
            if not taken_at:
                _run_scripts(database, settings)
            database.migrate(later)
    return built


def take_snapshot(settings: Settings) -> Path:
    snapshot = _snapshot_folder(settings)
    with _made(snapshot, settings) as database:
        if settings.source:
            database.copy_source(settings.source)
        else:
            _run_scripts(database, settings)
        database.migrate({})
    return snapshot


@contextmanager
def _made(target: Path, settings: Settings, start: Path | None = None) -> Iterator[Database]:
    """A database to work on. Once it is closed, it replaces whatever is in `target`'s parent."""
    with _scratch(start) as folder:
        with _driver(settings).open_database(folder, settings) as database:
            yield database
        if target.parent.exists():
            shutil.rmtree(target.parent)
        target.parent.mkdir()
        (target.parent / ".gitignore").write_text("*\n")
        # The name appears last, so that half a copy is never taken for a whole one.
        shutil.copytree(folder, target.with_name("partial")).rename(target)


def _run_scripts(database: Database, settings: Settings) -> None:
    for path in sql_files((*settings.applied, *settings.seed)):
        try:
            database.load(read_script(path))
        except SqlError as error:
            remedy = f"Each migration that it needs has to be under `applied` in {FILE}."
            raise SqlError(f"{path}: {error.message}", remedy) from None


def _snapshot_folder(settings: Settings) -> Path:
    """Named after what it was made from, so that an outdated one is never used."""
    scripts = [read_script(path) for path in sql_files((*settings.applied, *settings.seed))]
    return SNAPSHOT / _digest(_driver(settings).file_format(), settings.locale, settings.source, scripts)


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]


@contextmanager
def _scratch(start: Path | None) -> Iterator[Path]:
    """The place for a database, with a copy of `start` in it if there is one."""
    with tempfile.TemporaryDirectory(prefix="sql-") as parent:
        folder = Path(parent, "data")
        if start:
            shutil.copytree(start, folder)
        yield folder


def _driver(settings: Settings) -> Driver:
    if settings.engine == "sqlite":
        from autoimprove.sql import sqlite

        return sqlite
    from autoimprove.sql import postgres

    return postgres
