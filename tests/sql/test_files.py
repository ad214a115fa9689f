"""Queries, migrations and settings as people keep them."""

import pytest

from autoimprove.errors import UsageError
from autoimprove.sql.queries import Query, read_queries
from autoimprove.sql.settings import Settings, in_order_of_applying, load_settings


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_named_queries_with_parameters(tmp_path, encoding):
    text = (
        "-- name: ByName :many\r\nSELECT 'é;' || :who, 1-$2, x::text /* :no */ FROM t; -- why\r\n\r\n"
        "select %(who)s;;\r\n-- the end"
    )
    (tmp_path / "my reports.sql").write_bytes(text.encode(encoding))
    found = read_queries(Settings("postgresql", ("my reports.sql",), parameters={"who": "O'Neil", "2": -1}))
    assert [(each.name, " ".join(each.text.split())) for each in found] == [
        ("my_reports:ByName", "SELECT 'é;' || 'O''Neil', 1-(-1), x::text FROM t"),
        ("my_reports:2", "select 'O''Neil'"),
    ]


def test_a_parameter_with_no_value_is_named(tmp_path):
    (tmp_path / "q.sql").write_text("SELECT :month")
    with pytest.raises(UsageError, match=r'(?s)q has the parameter :month.*"month" = 42'):
        read_queries(Settings("sqlite", ("q.sql",)))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("select a from t order\n by a limit 3", "select a from t order by a , 1 limit 3"),
        (
            "select rank() over (order by a), 'order by' from t",
            "select rank() over (order by a), 'order by' from t ORDER BY 1",
        ),
        (
            "select * from (select a from t limit 1) s offset 2",
            "select * from (select a from t limit 1) s ORDER BY 1 offset 2",
        ),
    ],
)
def test_only_the_outer_order_counts(text, expected):
    assert " ".join(Query("q", text).with_ties_broken(["1"]).split()) == expected


def test_migrations_go_by_version_and_only_up():
    files = ["m/V10__b.sql", "m/U2__a.sql", "m/V2__a.sql", "n/1_a.down.sql", "n/1_a.up.sql", "o/1/down.sql"]
    assert in_order_of_applying(files) == ["m/V2__a.sql", "m/V10__b.sql", "n/1_a.up.sql"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('engine = "mysql"\nqueries = []', "mysql"),
        ('engine = "sqlite"\nqueries = []\nseeds = []', "seeds"),
        ("a b", "line 1"),
    ],
)
def test_bad_settings_name_their_cause(tmp_path, text, cause):
    (tmp_path / "improve-sql.toml").write_text(text)
    with pytest.raises(UsageError, match=f"^improve-sql.toml: .*{cause}"):
        load_settings()


@pytest.mark.parametrize(("written", "engine"), [("SQLite", "sqlite"), ("Postgres", "postgresql")])
def test_the_engine_in_any_spelling(tmp_path, written, engine):
    (tmp_path / "improve-sql.toml").write_text(f'engine = "{written}"\nqueries = []')
    assert load_settings().engine == engine
