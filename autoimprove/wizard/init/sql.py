"""The draft for a project of queries: which files they are, and which database answers them."""

import re
import shlex
from dataclasses import replace

from autoimprove.wizard.init.draft import Draft
from autoimprove.wizard.init.layout import brief_entries
from autoimprove.wizard.init.stack import Stack
from autoimprove.wizard.init.survey import Survey, is_check

_SCHEMA = re.compile(r"schema|migrat", re.IGNORECASE)
_ROWS = re.compile(r"seed|fixture|data\.sql", re.IGNORECASE)
_WRITES = r"(?i)^\s*(insert|update|delete|drop|alter|truncate|create)\b"
_POSTGRES = r"(?i)postgres|psycopg|\b(jsonb|serial|timestamptz)\b"


def sql_draft(draft: Draft, survey: Survey, stack: Stack) -> Draft:
    scripts = [path for path in survey.named(r"\.sql$") if not is_check(path)]
    loading = list(dict.fromkeys([*filter(_SCHEMA.search, scripts), *filter(_ROWS.search, scripts)]))
    writing = survey.mentioning(_WRITES, scripts)
    queries = [path for path in scripts if path not in loading and path not in writing] or ["query.sql"]
    # Read from the disk, since a database is often git-ignored.
    databases = [
        path.name for ending in ("db", "sqlite", "sqlite3") for path in survey.folder.glob(f"*.{ending}")
    ]
    database = min(databases, default=None)
    if database:
        client, touched = (
            _sqlite(f"-readonly {shlex.quote(database)}", queries),
            f"the database {database}, read-only",
        )
    elif loading and not survey.mentioning(_POSTGRES, survey.named(r"\.(sql|toml|ya?ml)$")):
        client, touched = _sqlite(":memory:", [*loading, *queries]), "a database built afresh in memory"
    else:
        client, touched = _psql(queries), "the database in $TEST_DATABASE_URL. Never name production"
    return replace(
        draft,
        scope=brief_entries(queries),
        context=brief_entries(loading),
        run=f'set -o pipefail; rows=$({client} | cksum) && echo "rows_checksum: $rows"',
        score="wall-time",
        goal="lower",
        guards=(r"rows_checksum: (\d+) == baseline",),
        link=(*draft.link, *([database] if database and database not in survey.files else [])),
        caution=f"This runs the queries, one experiment at a time, against {touched}.",
    )


def _sqlite(database: str, files: list[str]) -> str:
    return f"sqlite3 -bail -nullvalue NULL {database} " + " ".join(
        shlex.quote(f'.read "{path}"') for path in files
    )


def _psql(files: list[str]) -> str:
    connection = '"${TEST_DATABASE_URL:?name a copy of the database}"'
    options = " ".join(f"-f {shlex.quote(path)}" for path in files)
    # Not PGOPTIONS, which any `options` in the URL would replace.
    read_only = "-1 -c 'SET TRANSACTION READ ONLY'"
    return f"psql -XAtq -P null=NULL -v ON_ERROR_STOP=1 {read_only} {options} -d {connection}"
