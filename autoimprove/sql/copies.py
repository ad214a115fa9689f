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

# The data, frozen once. A live database changes, and a seed may use the clock, but both sides need the same rows.
SNAPSHOT = Path(".sql-snapshot")
# The data with the later migrations applied, so that a sample need only copy it.
_BUILT = Path(".sql-build")


@contextmanager
def throwaway(settings: Settings) -> Iterator[Database]:
    built = build(settings)
    with _scratch() as folder:
        shutil.copytree(built, folder)
        with _driver(settings).open_database(folder, settings) as database:
            yield database


def build(settings: Settings) -> Path:
    later = {path: read_script(path) for path in settings.later_migrations()}
    snapshot = _snapshot_file(settings)
    taken_at = snapshot.stat().st_mtime_ns if snapshot.exists() else None
    built = _BUILT / _digest(snapshot.name, taken_at, settings.locale, later)
    if built.exists():
        return built
    with _scratch() as folder:
        with _driver(settings).open_database(folder, settings) as database:
            _fill(database, settings)
            database.migrate(later)
        _replace_contents(_BUILT, folder, built.name)
    return built


def take_snapshot(settings: Settings) -> Path:
    driver, snapshot = _driver(settings), _snapshot_file(settings)
    with _scratch() as folder:
        dump = folder.with_name("dump")
        if settings.source:
            driver.dump_source(settings.source, dump)
        else:
            with driver.open_database(folder, settings) as database:
                _run_scripts(database, settings)
                database.dump(dump)
        _replace_contents(SNAPSHOT, dump, snapshot.name)
    return snapshot


def _fill(database: Database, settings: Settings) -> None:
    if (snapshot := _snapshot_file(settings)).exists():
        database.restore(snapshot)
    elif settings.source:
        raise NotReady(
            f"{SNAPSHOT}/ has no copy of {settings.source} that goes with the migrations under `applied`.",
            "Take one: autoimprove sql snapshot",
        )
    else:
        _run_scripts(database, settings)


def _run_scripts(database: Database, settings: Settings) -> None:
    for path in sql_files((*settings.applied, *settings.seed)):
        try:
            database.load(read_script(path))
        except SqlError as error:
            remedy = f"Each migration that it needs has to be under `applied` in {FILE}."
            raise SqlError(f"{path}: {error.message}", remedy) from None


def _snapshot_file(settings: Settings) -> Path:
    """Named after what it was made from, so that an outdated one is never used."""
    scripts = [read_script(path) for path in sql_files((*settings.applied, *settings.seed))]
    return SNAPSHOT / _digest(settings.engine, settings.source, scripts)


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]


def _replace_contents(folder: Path, made: Path, name: str) -> None:
    """The name appears last, so that half a copy is never taken for a whole one."""
    if folder.exists():
        shutil.rmtree(folder)
    folder.mkdir()
    (folder / ".gitignore").write_text("*\n")
    copy = shutil.copytree if made.is_dir() else shutil.copy
    copy(made, folder / "partial")
    (folder / "partial").rename(folder / name)


@contextmanager
def _scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="sql-") as parent:
        yield Path(parent, "data")


def _driver(settings: Settings) -> Driver:
    if settings.engine == "sqlite":
        from autoimprove.sql import sqlite

        return sqlite
    from autoimprove.sql import postgres

    return postgres
