"""The draft for a project of queries: which files they are, which engine answers them, and on what data."""

import json
import os
import re
import shutil
from collections import Counter
from contextlib import chdir, suppress
from itertools import islice
from pathlib import Path

from autoimprove.dialog import Dialog, Question
from autoimprove.errors import AutoimproveError
from autoimprove.sql import copies
from autoimprove.sql.queries import constants_in, parameters_in
from autoimprove.sql.settings import FILE, Engine, Settings, in_order_of_applying, load_settings
from autoimprove.system.resources import render
from autoimprove.wizard.guide import Guide
from autoimprove.wizard.init.draft import Draft
from autoimprove.wizard.init.layout import brief_entries
from autoimprove.wizard.init.survey import CODE, Survey, is_check

_ADDRESS = "TEST_DATABASE_URL"
_MIGRATIONS = re.compile(r"(.*/)?migrat(e|ions?)/", re.IGNORECASE)
_SCHEMA = re.compile(r"schema|structure|migrat", re.IGNORECASE)
_SEED = re.compile(r"seed|fixture|data\.sql", re.IGNORECASE)
_DEFINES = r"(?i)^\s*(create|alter)\b"
_INSERTS = r"(?i)^\s*(copy\b|(.*\)\s*)?insert\s+into\b)"
_WRITES = r"(?i)^\s*(insert|update|delete|drop|alter|truncate|create|copy)\b"
_MOST_VALUES = 60
# What only that engine's SQL has, and how a project names the engine or its drivers.
_DIALECTS: dict[Engine, str] = {
    "postgresql": r"(?i)\b(jsonb|(big)?serial|timestamptz|plpgsql|ilike|distinct on|date_trunc|as identity)\b|\w::\w",
    "sqlite": r"(?i)\b(autoincrement|pragma|without rowid|strftime|julianday)\b",
}
_MENTIONS: dict[Engine, str] = {
    "postgresql": r'(?i)postgres|psycopg|asyncpg|jackc/pgx|lib/pq|npgsql|"pg"\s*:',
    "sqlite": r"(?i)sqlite|libsql",
}


def recipe(guide: Guide, survey: Survey) -> Draft:
    """Writes improve-sql.toml unless it is there, and takes the snapshot.

    The project's own tests are left out: they may send a candidate's SQL to a real database.
    """
    if survey.has(FILE):
        guide.dialog.say(f"  {FILE} is there already, and was left as it is.")
    else:
        write_settings(guide, survey)
    with chdir(survey.folder):
        settings = load_settings()
    _take_snapshot(guide, survey, settings)
    migrations = [entry for entry in settings.migrations if entry not in settings.applied]
    origin = settings.source or "the migrations and the seed"
    return Draft(
        scope=(*brief_entries(settings.queries), *migrations),
        context=brief_entries(path for path in settings.applied if not path.startswith(tuple(migrations))),
        build="autoimprove sql build",
        test="autoimprove sql test",
        same="autoimprove sql rows",
        test_files=(FILE,),
        run="autoimprove sql time",
        score="benchmarks",
        goal="lower",
        guards=("METRIC size_kb <= baseline + 200%", "METRIC write_ms <= baseline + 300%"),
        profile="autoimprove sql explain",
        coverage="off",
        caution=f"The queries run on a throwaway database, made from {origin}. "
        "An index costs room and slows writes, so the guards allow three times the size and four times the time to "
        "insert. The agent can see the data.",
    )


def write_settings(guide: Guide, survey: Survey) -> None:
    scripts = survey.named(r"\.sql$")
    own = [path for path in scripts if not is_check(path)]
    folder, applied = _schema(survey, own)
    seed = [path for path in own if path not in applied and _SEED.search(path)]
    seed = in_order_of_applying(seed or filter(_SEED.search, scripts))
    writing = survey.mentioning(_WRITES, own)
    queries = [path for path in own if path not in (*seed, *writing) and not _SCHEMA.search(path)]
    engine = _engine(guide.dialog, survey, own)
    source = _source(survey, engine)
    if not (source or seed or survey.mentioning(_INSERTS, applied)):
        # Queries on empty tables take no time. Readiness will ask for whichever of these is missing.
        source, seed = (f"${_ADDRESS}", []) if engine == "postgresql" else ("", ["seed.sql"])
    later = folder or guide.free_path("indexes.sql")
    if not folder:
        guide.write(later, "-- Indexes and statistics, applied after the schema and the data.\n")
    text = "\n".join(map(survey.text, queries))
    settings = Settings(
        engine,
        tuple(sorted(queries)) or ("query.sql",),
        (later,),
        tuple(applied),
        () if source else tuple(seed),
        source,
        values=tuple(islice(dict.fromkeys(constants_in(text)), _MOST_VALUES)),
    )
    parameters = parameters_in(text, engine)
    guide.write(
        FILE, render("templates/improve-sql.toml", settings=settings, parameters=parameters, toml=_toml)
    )


def _schema(survey: Survey, scripts: list[str]) -> tuple[str | None, list[str]]:
    """The folder of migrations, if there is one, and the files that make the tables."""
    folders = Counter(found[0] for path in scripts if (found := _MIGRATIONS.match(path)))
    if folders:
        ((folder, _),) = folders.most_common(1)
        return folder, in_order_of_applying(path for path in scripts if path.startswith(folder))
    defining = [path for path in survey.mentioning(_DEFINES, scripts) if not _SEED.search(path)]
    # An index or a view needs its table.
    tables = survey.mentioning(r"(?i)^\s*create\s+table\b", defining)
    return None, sorted(in_order_of_applying(defining), key=lambda path: path not in tables)


def _engine(dialog: Dialog, survey: Survey, scripts: list[str]) -> Engine:
    """The SQL itself says most, then the data at hand, and then the rest of the project."""
    others = survey.named(r"\.(toml|ya?ml|json|txt|md|mod|ini|cfg|prisma|example)$|(^|/)(Gem|Make)file$")
    others += survey.named(CODE)
    engines = list(_DIALECTS)
    for found in (
        [each for each in engines if survey.mentioning(_DIALECTS[each], scripts)],
        [each for each in engines if _source(survey, each)],
        [each for each in engines if survey.mentioning(_MENTIONS[each], others)],
    ):
        if len(found) == 1:
            return found[0]
    # With signs of both, or of an engine that is neither, a default would measure the wrong thing.
    unclear = found or survey.mentioning(r"(?i)mysql|mariadb|sql ?server|duckdb", [*scripts, *others])
    question = Question(
        "database", "Which database runs these queries?", None if unclear else "sqlite", tuple(engines)
    )
    return "sqlite" if dialog.ask(question) == "sqlite" else "postgresql"


def _source(survey: Survey, engine: Engine) -> str:
    if engine == "postgresql":
        return f"${_ADDRESS}" if re.match(r"postgres|\w+=", os.environ.get(_ADDRESS, "")) else ""
    # Read from the disk, since a database is often git-ignored.
    patterns = [f"{folder}*.{ending}" for folder in ("", "[!.]*/") for ending in ("db", "sqlite", "sqlite3")]
    files = (path for pattern in patterns for path in sorted(survey.folder.glob(pattern)))
    paths = (
        path.relative_to(survey.folder).as_posix() for path in files if path.is_file() and _is_sqlite(path)
    )
    return next((path for path in paths if not is_check(path)), "")


def _is_sqlite(path: Path) -> bool:
    """Thumbs.db is not."""
    with suppress(OSError), path.open("rb") as file:
        return file.read(15) == b"SQLite format 3"
    return False


def _take_snapshot(guide: Guide, survey: Survey, settings: Settings) -> None:
    folder = guide.project.folder
    try:
        if settings.source and settings.source == _source(survey, settings.engine):
            with chdir(folder):
                copies.take_snapshot(settings)
            return
        # Nobody has confirmed the project's seed, or a source that only its settings name.
        with guide.scratch_checkout() as scratch:
            if not (done := scratch.run("autoimprove sql snapshot")).ok:
                raise AutoimproveError(done.tail(600))
            if not (made := scratch.path / copies.SNAPSHOT).is_symlink():
                shutil.copytree(made, folder / copies.SNAPSHOT, symlinks=True, dirs_exist_ok=True)
    except AutoimproveError as error:
        guide.dialog.warn(
            f"The data could not be loaded. {error}\nOnce that is mended: autoimprove sql snapshot"
        )


def _toml(value: object) -> str:
    """For strings, numbers and lists of them, JSON is TOML too."""
    long = len(json.dumps(value)) > 100
    return json.dumps(value, ensure_ascii=False, indent=2 if long else None)
