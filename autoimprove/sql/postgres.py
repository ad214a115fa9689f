"""PostgreSQL, on a private server. The user's own server is only ever read, by pg_dump."""

import os
import re
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from decimal import Decimal
from pathlib import Path
from typing import Any

import psycopg
from psycopg.conninfo import make_conninfo

from autoimprove.errors import NotReady
from autoimprove.sql.database import Answer, Column, ForeignKey, Row, SqlError, Table, Value, literal, quoted
from autoimprove.sql.postgres_server import ADMIN, client, serving
from autoimprove.sql.queries import statements
from autoimprove.sql.settings import Settings

_OWNER, _READER = "autoimprove_owner", "autoimprove_reader"
# Under the locale C, a plain index serves LIKE, which it would not on most real databases.
_LOCALE = "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"
_LARGEST_SOURCE_GB = 5
_ROLES = f"""
CREATE ROLE {_OWNER} LOGIN SUPERUSER;
CREATE ROLE {_READER} LOGIN BYPASSRLS IN ROLE pg_read_all_data;
ALTER DATABASE postgres OWNER TO {_OWNER};
"""
# Only a table's owner may index it, and a migration may have given the table to a role of its own.
_DEMOTE = f"""
DO $$ DECLARE other text; BEGIN
  FOR other IN SELECT rolname FROM pg_roles WHERE NOT rolsuper AND rolname !~ '^(pg_|{_OWNER}$)' LOOP
    EXECUTE format('GRANT %I TO {_OWNER}', other);
  END LOOP;
  FOR other IN SELECT oid::regclass FROM pg_class WHERE relkind IN ('r', 'p', 'm')
    AND relowner = '{ADMIN}'::regrole AND relnamespace::regnamespace::text !~ '^(pg_|information_schema$)' LOOP
    EXECUTE format('ALTER TABLE %s OWNER TO {_OWNER}', other);
  END LOOP;
END $$;
ALTER ROLE {_OWNER} NOSUPERUSER;
"""
_USERS_TABLES = """
FROM pg_class WHERE relkind IN ('r', 'p') AND relnamespace::regnamespace::text !~ '^(pg_|information_schema$)'
  AND oid NOT IN (SELECT objid FROM pg_depend WHERE deptype = 'e')
"""
_COLUMNS = """
SELECT attname, format_type(coalesce(nullif(typbasetype, 0), atttypid), NULL), NOT attnotnull,
  EXISTS (SELECT FROM pg_index WHERE indrelid = attrelid AND indisunique AND attnum = ANY (indkey)),
  ARRAY(SELECT enumlabel::text FROM pg_enum WHERE enumtypid = atttypid ORDER BY enumsortorder)
FROM pg_attribute JOIN pg_type ON pg_type.oid = atttypid
WHERE attrelid = %s::regclass AND attnum > 0 AND attgenerated = '' ORDER BY attnum
"""
_FOREIGN_KEYS = """
SELECT confrelid::regclass::text, (
  SELECT json_object_agg(child.attname, parent.attname) FROM unnest(conkey, confkey) AS pair (own, theirs)
  JOIN pg_attribute child ON (child.attrelid, child.attnum) = (conrelid, own)
  JOIN pg_attribute parent ON (parent.attrelid, parent.attnum) = (confrelid, theirs))
FROM pg_constraint WHERE conrelid = %s::regclass AND contype = 'f' AND conparentid = 0 ORDER BY conname
"""
_MAY_CHANGE = re.compile(
    r"(CREATE|ALTER) (INDEX|STATISTICS|EXTENSION) |COMMENT ON |ALTER TABLE .* SET STATISTICS -?\d+;$"
)
_SETTINGS = "SELECT 'SET ' || unnest(setconfig) FROM pg_db_role_setting ORDER BY 1"
_NUMBERS: dict[str, Callable[[str], Value]] = {
    **dict.fromkeys(("int2", "int4", "int8"), int),
    **dict.fromkeys(("float4", "float8"), float),
    "numeric": Decimal,
}
_UNSORTABLE = {"json", "xml", "point", "line", "lseg", "box", "path", "polygon", "circle"}


@contextmanager
def open_database(folder: Path, settings: Settings) -> Iterator["Postgres"]:
    new = not folder.exists()
    with serving(folder, settings.locale or _LOCALE), ExitStack() as connections:
        database = Postgres(folder.parent, connections)
        if new:
            database.execute(_ROLES)
            # They are two thirds of the files that every sample would copy.
            for template in ("template0", "template1"):
                database.execute(f"ALTER DATABASE {template} IS_TEMPLATE false")
                database.execute(f"DROP DATABASE {template}")
        yield database


def file_format() -> str:
    """The major version, as in `PostgreSQL 17`."""
    major, *_ = re.findall(r"\d+", client("postgres", "--version"))
    return f"PostgreSQL {major}"


class Postgres:
    def __init__(self, socket_folder: Path, connections: ExitStack) -> None:
        self._socket_folder, self._closing = socket_folder, connections
        self._connections: dict[str, psycopg.Connection[Any]] = {}

    def load(self, script: str) -> None:
        # Through psql, since dumps and seeds use COPY FROM stdin and \copy. The seed fixes random().
        options = ["-Xq", "-v", "ON_ERROR_STOP=1", "-d", self._address(_OWNER), "-c", "SELECT setseed(0)"]
        client("psql", *options, "-f", "-", stdin=script)

    def copy_source(self, source: str) -> None:
        address, dump = _address_in(source), self._socket_folder / "dump"
        left_out = ["--no-acl", "--no-tablespaces", "--no-publications", "--no-subscriptions"]
        client(
            "pg_dump",
            "--format=custom",
            "--compress=1",
            *left_out,
            "--no-password",
            "-f",
            dump,
            "-d",
            address,
        )
        client("pg_restore", "--no-owner", "--exit-on-error", "-d", self._address(_OWNER), dump)

    def migrate(self, scripts: Mapping[str, str]) -> None:
        self.execute(_DEMOTE)
        for name, script in scripts.items():
            # One by one, since CREATE INDEX CONCURRENTLY cannot share a transaction.
            for statement in statements(script):
                with _errors(name):
                    self._connection(_OWNER).execute(statement.encode())
        # What autovacuum would have done on a real server.
        self.execute("VACUUM (FREEZE, ANALYZE)")

    def ask(self, query: str) -> Answer:
        with self._reading() as reader:
            cursor = reader.execute(query.encode())
        columns, result = cursor.description or [], cursor.pgresult
        assert result is not None
        types = [each.type_display.partition("(")[0] for each in columns]
        rows = [
            tuple(_value(result.get_value(row, at), kind) for at, kind in enumerate(types))
            for row in range(result.ntuples)
        ]
        sortable = [at for at, kind in enumerate(types, 1) if kind.removesuffix("[]") not in _UNSORTABLE]
        return Answer([each.name for each in columns], rows, sortable)

    def time(self, query: str) -> float:
        start = time.perf_counter()
        with self._reading() as reader:
            reader.execute(query.encode())
        return time.perf_counter() - start

    def explain(self, query: str) -> str:
        return "\n".join(str(line) for (line,) in self.ask(f"EXPLAIN (ANALYZE, BUFFERS) {query}").rows)

    def definitions(self) -> list[str]:
        script = client("pg_dump", "--schema-only", "--no-owner", "-d", self._address(ADMIN))
        # Comments name each object's owner, and \restrict has a random key.
        written = statements(re.sub(r"(?m)^(--|\\(un)?restrict ).*", "", script))
        settings = [str(text) for (text,) in self.execute(_SETTINGS)]
        return [*(each for each in written if not _MAY_CHANGE.match(each)), *settings]

    def tables(self) -> list[Table]:
        admin, tables = self._connection(ADMIN), []
        for (name,) in admin.execute(
            f"SELECT oid::regclass::text {_USERS_TABLES} AND NOT relispartition ORDER BY 1"
        ):
            columns = (
                Column(column, kind, nullable, key, tuple(labels))
                for column, kind, nullable, key, labels in admin.execute(_COLUMNS, [name])
            )
            foreign_keys = (ForeignKey(*row) for row in admin.execute(_FOREIGN_KEYS, [name]))
            tables.append(Table(name, tuple(columns), tuple(foreign_keys)))
        return tables

    def size_kb(self) -> int:
        sizes = self._connection(ADMIN).execute(f"SELECT pg_total_relation_size(oid) {_USERS_TABLES}")
        return sum(int(size) for (size,) in sizes) // 1024

    def execute(self, statement: str) -> list[Row]:
        with _errors():
            cursor = self._connection(ADMIN).execute(statement.encode())
            return cursor.fetchall() if cursor.description else []

    def select(self, table: Table, clauses: str) -> list[Row]:
        columns = ", ".join(f"{quoted(each.name)}::text" for each in table.columns)
        return self.execute(f"SELECT {columns} FROM {table.name} {clauses}")

    def insert(self, table: Table, row: Row) -> None:
        columns = ", ".join(quoted(each.name) for each in table.columns)
        # A quoted value is read as whatever type its column has.
        values = ", ".join(literal(None if each is None else str(each)) for each in row)
        self.execute(f"INSERT INTO {table.name} ({columns}) OVERRIDING SYSTEM VALUE VALUES ({values})")

    def empty(self, tables: list[Table]) -> None:
        if tables:
            self.execute(f"TRUNCATE {', '.join(each.name for each in tables)} CASCADE")

    def row_hash(self, table: Table) -> str:
        return f"hashtext(ROW({', '.join(quoted(each.name) for each in table.columns)})::text)"

    @contextmanager
    def _reading(self) -> Iterator[psycopg.Connection[Any]]:
        """Rolled back, so that no query leaves a setting for the next."""
        reader = self._connection(_READER)
        with _errors(), reader.transaction(force_rollback=True):
            yield reader

    def _connection(self, role: str) -> psycopg.Connection[Any]:
        if role not in self._connections:
            # A prepared statement would leave planning out of the time.
            opened = psycopg.connect(self._address(role), autocommit=True, prepare_threshold=None)
            self._connections[role] = self._closing.enter_context(opened)
            opened.read_only = role == _READER
            if role == ADMIN:
                opened.execute("SET session_replication_role = replica")
        return self._connections[role]

    def _address(self, role: str) -> str:
        return make_conninfo(
            host=str(self._socket_folder), port=5432, dbname="postgres", user=role, client_encoding="UTF8"
        )


def _address_in(source: str) -> str:
    """The address in that variable, if its database is small enough to copy."""
    if not (address := os.environ.get(source.removeprefix("$"))):
        raise NotReady(f"{source} is not set.", "Set it to the address of the database to copy.")
    with _errors(source), psycopg.connect(address, connect_timeout=20) as original:
        original.read_only = True
        ((size,),) = original.execute("SELECT pg_database_size(current_database())")
    if size > _LARGEST_SOURCE_GB << 30:
        raise NotReady(
            f"The database in {source} has {size >> 30} GiB, and at most {_LARGEST_SOURCE_GB} are copied.",
            "Name one with a sample of the rows, or use a seed.",
        )
    return address


def _value(data: bytes | None, kind: str) -> Value:
    return None if data is None else _NUMBERS.get(kind, str)(bytes(data).decode())


@contextmanager
def _errors(place: str = "") -> Iterator[None]:
    try:
        yield
    except psycopg.Error as error:
        raise SqlError(f"{place}: {error}" if place else str(error)) from None
