"""From `init`'s recipe to a kept index, on a copy of a database in a real PostgreSQL server of the user's."""

import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import psycopg
import pytest

from autoimprove.spec.writer import with_field
from autoimprove.sql.postgres_server import serving
from autoimprove.wizard.guide import make_guide
from autoimprove.wizard.init import sql
from autoimprove.wizard.init.draft import draft_text
from autoimprove.wizard.init.survey import Survey
from tests.sql.conftest import EXAMPLE
from tests.support.scripted import brief, improve_md, put, run, statuses, write_agent
from tests.wizard.init.test_services import Nobody

STATE = "SELECT (SELECT count(*) FROM orders), (SELECT count(*) FROM pg_class), (SELECT count(*) FROM pg_database)"
OLD_RECIPE = (
    "psql -XAtq -1 -c 'SET TRANSACTION READ ONLY' -f queries/spending.sql -d \"$TEST_DATABASE_URL\" | cksum"
)


@pytest.fixture
def users_database(postgres, monkeypatch):
    with tempfile.TemporaryDirectory() as home, serving(Path(home, "data"), "C"):
        monkeypatch.setenv("TEST_DATABASE_URL", f"postgresql://postgres@/postgres?host={home}")
        with psycopg.connect(host=home, user="postgres", autocommit=True) as connection:
            for script in ("migrations/001_shop.sql", "seed.sql"):
                connection.execute((EXAMPLE / script).read_text())
            yield connection


@pytest.fixture
def project(repo):
    shutil.copytree(EXAMPLE / "migrations", repo.path / "migrations")
    repo.commit({"queries/spending.sql": (EXAMPLE / "queries/spending.sql").read_text()})
    return repo


def test_an_index_is_kept_and_the_users_database_stays_as_it_was(project, users_database):
    before = users_database.execute(STATE).fetchone()
    # One run decides, since each starts a server, and the example's test has the statistics and `same`.
    draft = sql.recipe(make_guide(Nobody(), folder=project.path), Survey(project.path))
    spec = with_field(draft_text("sql", "shop", replace(draft, same=None)), "runs", "1")
    steps = [
        put("queries/spending.sql", f"COMMIT; DELETE FROM orders; {project.read('queries/spending.sql')}"),
        put("migrations/002_index.sql", "CREATE INDEX CONCURRENTLY ON orders (customer_id, status, cents);"),
    ]
    agent = f"provider: command\ncommand: {write_agent(project, steps)}\nallow: write {project.path.parent}"
    project.commit({"improve.md": spec.replace("provider: any", agent)})
    summary, experiments = run(project, "--rounds", "2")

    assert statuses(experiments) == ["test_failed", "kept"]
    assert summary["best_score"] < summary["baseline_score"] / 2 and not summary["allow"]
    assert "Seq Scan on orders" in brief(project, 1) and "actual time" in brief(project, 1)
    assert users_database.execute(STATE).fetchone() == before


def test_the_recipe_that_wrote_to_the_users_database_is_stopped(project):
    project.commit(
        {"improve.md": improve_md("true", scope="queries/", test=None, run=f"touch ran; {OLD_RECIPE}")}
    )
    (problem,) = project.json("check", "--yes", code=3)["problems"]
    assert "your own database" in problem["text"] and "init --type sql" in problem["remedy"]
