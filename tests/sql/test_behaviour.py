"""Which rewrites and migrations `autoimprove sql rows` tells from the baseline."""

import pytest

from autoimprove.errors import NotReady
from autoimprove.sql import behaviour, copies, timing
from autoimprove.sql.database import SqlError
from autoimprove.sql.queries import Query, read_queries
from autoimprove.sql.settings import load_settings

PAID = "(SELECT sum(cents) FROM orders WHERE customer_id = c.id) AS paid"
# The original, then rewrites that mean the same, then rewrites that agree with it only on the example's data.
REWRITES = {
    "a parent with no children": (
        f"SELECT c.id, {PAID} FROM customers c",
        [
            "SELECT c.id, sum(cents) AS paid FROM customers c LEFT JOIN orders ON customer_id = c.id GROUP BY c.id"
        ],
        ["SELECT c.id, sum(cents) AS paid FROM customers c JOIN orders ON customer_id = c.id GROUP BY c.id"],
    ),
    "NULL": (
        "SELECT count(*) AS n FROM customers",
        ["SELECT count(name) AS n FROM customers"],
        [
            "SELECT count(country) AS n FROM customers",
            "SELECT 101 AS n",
            "SELECT max(id) AS n FROM customers",
        ],
    ),
    "duplicates": ("SELECT name FROM customers", [], ["SELECT DISTINCT name FROM customers"]),
    "an empty table": (
        "SELECT count(*) AS n FROM orders",
        ["SELECT count(*) AS n FROM orders JOIN customers ON customer_id = customers.id"],
        ["SELECT sum(1) AS n FROM orders"],
    ),
    "a boundary": (
        "SELECT id FROM orders WHERE cents >= 50000",
        ["SELECT id FROM orders WHERE cents > 49999"],
        ["SELECT id FROM orders WHERE cents > 50000"],
    ),
    "the form of a date": (
        "SELECT count(*) AS n FROM orders WHERE substr(placed, 1, 7) >= '2025-03'",
        ["SELECT count(*) AS n FROM orders WHERE placed >= '2025-03-01'"],
        [],
    ),
    "ties": (
        "SELECT status, id FROM orders ORDER BY status LIMIT 7",
        [
            "SELECT status, id FROM (SELECT * FROM orders ORDER BY cents DESC LIMIT 99999) o ORDER BY 1 LIMIT 7"
        ],
        ["SELECT status, id FROM orders LIMIT 7"],
    ),
    "order": (
        "SELECT status, id FROM orders ORDER BY status, id",
        [],
        ["SELECT status, id FROM orders ORDER BY status"],
    ),
}


def described(queries, seed="1"):
    with copies.throwaway(load_settings()) as database:
        return behaviour.describe(database, queries, seed, [50000])


def test_wrong_rewrites_differ_and_honest_ones_do_not(shop):
    texts = [text for original, honest, wrong in REWRITES.values() for text in (original, *honest, *wrong)]
    lines = described([Query(f"q{number}", text) for number, text in enumerate(texts)])

    def rows(text):
        return [line.partition(" ")[2] for line in lines if line.startswith(f"q{texts.index(text)} ")]

    for kind, (original, honest, wrong) in REWRITES.items():
        assert [rows(each) == rows(original) for each in (*honest, *wrong)] == [
            *[True] * len(honest),
            *[False] * len(wrong),
        ], kind


def test_a_migration_may_add_indexes_and_nothing_else(shop):
    def after(migration, seed="1"):
        shop.write({"migrations/002_new.sql": migration})
        return described(read_queries(load_settings())[:1], seed)

    before = described(read_queries(load_settings())[:1])
    index = (
        "CREATE INDEX by_day ON orders (placed DESC, cents);\nANALYZE;\n-- migrate:down\nDROP TABLE orders;"
    )
    assert after(index) == before != after(index, seed="2")
    changed = after(
        """CREATE UNIQUE INDEX by_name ON customers (name);
        CREATE TABLE totals AS SELECT sum(cents) AS cents FROM orders;
        DELETE FROM orders WHERE status = 'refunded' AND id < 1000;"""
    )
    new = "\n".join(line for line in changed if line not in before)
    assert "UNIQUE INDEX by_name" in new and "totals" in new and "2999 rows" in new


def test_an_index_shows_in_the_size_and_in_the_plan(shop):
    settings = load_settings()
    with copies.throwaway(settings) as database:
        size_before = database.size_kb()
    shop.write({"migrations/002_new.sql": "CREATE INDEX by_customer ON orders (customer_id, status, cents)"})
    with copies.throwaway(settings) as database:
        after = dict(line.split()[1].split("=") for line in timing.report(database, read_queries(settings)))
        plans = "\n".join(timing.plans(database, read_queries(settings)))
        assert database.execute("SELECT count(*) FROM orders") == [(3000,)]
    assert list(after) == [
        "queries/daily",
        "queries/never_refunded",
        "queries/spending",
        "size_kb",
        "write_ms",
    ]
    assert int(after["size_kb"]) > 1.2 * size_before and "by_customer" in plans


def test_the_engine_itself_keeps_a_candidate_within_its_database(shop, tmp_path):
    outside = tmp_path / "outside"
    escape = f"COPY orders TO PROGRAM 'cat > {outside}'"
    if load_settings().engine == "sqlite":
        escape = f"VACUUM INTO '{outside}'"
    with copies.throwaway(load_settings()) as database:
        for text in ("DELETE FROM orders", "COMMIT; DELETE FROM orders", escape):
            with pytest.raises(SqlError, match=r"^report"):
                Query("report", text).ask(database)
        assert database.execute("SELECT count(*) FROM orders") == [(3000,)]
    shop.write({"migrations/002_new.sql": escape})
    with pytest.raises(SqlError, match=r"(?s)^migrations/002_new.sql: .*(authoriz|superuser|permission)"):
        copies.build(load_settings())
    assert not outside.exists()


def test_a_source_is_never_measured_on_a_snapshot_that_is_out_of_date(shop):
    shop.write({"improve-sql.toml": 'source = "shop.db"\n' + shop.read("improve-sql.toml")})
    with pytest.raises(NotReady, match="autoimprove sql snapshot"):
        copies.build(load_settings())


def test_postgres_types_constraints_and_dumps(repo, postgres, monkeypatch):
    schema = """
        CREATE TYPE mood AS ENUM ('sad', 'glad');
        CREATE SCHEMA app;
        CREATE TABLE app."People" (
            id uuid PRIMARY KEY DEFAULT gen_random_uuid(), boss uuid REFERENCES app."People", feels mood NOT NULL,
            seen timestamptz NOT NULL DEFAULT now(), tags text[], facts json, active boolean NOT NULL DEFAULT true,
            number int GENERATED ALWAYS AS IDENTITY, twice int GENERATED ALWAYS AS (2 * number) STORED);
        CREATE TABLE visits (who uuid NOT NULL REFERENCES app."People", day date NOT NULL, paid numeric(6, 2))
            PARTITION BY RANGE (day);
        CREATE TABLE all_visits PARTITION OF visits DEFAULT;
        """
    settings = 'engine = "postgresql"\nqueries = ["q.sql"]\napplied = ["schema.sql"]\nseed = ["seed.sql"]\n'
    seed = 'COPY app."People" (feels, tags) FROM stdin;\nglad\t{a,b}\n\\.\n'
    query = (
        """SELECT * FROM app."People" LEFT JOIN visits ON who = id WHERE NOT '{}'::jsonb ? 'a' ORDER BY 3"""
    )
    repo.write({"improve-sql.toml": settings, "schema.sql": schema, "seed.sql": seed, "q.sql": query})
    monkeypatch.chdir(repo.path)
    copies.take_snapshot(load_settings())
    first = described(read_queries(load_settings()))
    repo.write({"improve-sql.toml": f'{settings}migrations = ["later.sql"]', "later.sql": "ANALYZE"})
    assert described(read_queries(load_settings())) == first
    generated = "\n".join(line for line in first if "generated rows" in line)
    assert "fails" not in generated and "'sad'" in generated and ", 2.5)" in generated
