"""The recipes for SQL, Kubernetes and Docker."""

import os
import shutil
import sqlite3
import subprocess
import tomllib
from contextlib import closing

import pytest

from autoimprove.dialog import SILENT, Dialog, NeedsAnswer
from autoimprove.wizard.guide import make_guide
from autoimprove.wizard.init import docker, sql
from autoimprove.wizard.init.survey import Survey
from tests.sql.conftest import EXAMPLE


class Nobody(type(SILENT), Dialog):
    def ask(self, question):
        raise NeedsAnswer(question)


def drafted(repo, files):
    repo.commit(files)
    return sql.recipe(make_guide(Nobody(), folder=repo.path), Survey(repo.path))


@pytest.mark.parametrize(
    ("files", "engine"),
    [
        ({"schema.sql": "CREATE TABLE t (id serial);", "test_x.py": "import sqlite3"}, "postgresql"),
        ({"package.json": '{"dependencies": {"pg": "8"}}'}, "postgresql"),
        ({"app.py": "import sqlite3"}, "sqlite"),
    ],
)
def test_the_engine_is_told_by_what_the_project_uses(repo, files, engine):
    repo.write({"report.sql": "SELECT 1", **files})
    sql.write_settings(make_guide(Nobody(), folder=repo.path), Survey(repo.path))
    assert tomllib.loads(repo.read("improve-sql.toml"))["engine"] == engine


@pytest.mark.parametrize(
    ("notes", "default"), [("", "sqlite"), ("SQLite or Postgres", None), ("Runs on MySQL", None)]
)
def test_an_unclear_engine_is_asked_for(repo, notes, default):
    with pytest.raises(NeedsAnswer) as asked:
        drafted(repo, {"report.sql": "SELECT 1", "README.md": notes})
    assert (asked.value.question.id, asked.value.question.default) == ("database", default)


def test_a_database_file_is_copied_and_an_index_gets_a_file(repo):
    with closing(sqlite3.connect(repo.path / "app.db")) as database:
        database.executescript("CREATE TABLE t (x); INSERT INTO t VALUES (1), (2), (3);")
    files = {".gitignore": "app.db", "report.sql": "SELECT x FROM t WHERE x > 1", "fix.sql": "DELETE FROM t"}
    files["Thumbs.db"] = "pictures"
    assert drafted(repo, files).scope == ("report.sql", "indexes.sql")
    (repo.path / "app.db").unlink()
    assert repo.cli("sql", "test").stdout == "report: 2 rows\n"
    assert repo.git("status", "--porcelain").split()[1::2] == ["improve-sql.toml", "indexes.sql"]


def test_settings_that_are_there_give_the_scope_and_their_seed_runs_in_the_sandbox(repo, monkeypatch):
    monkeypatch.setattr(sql.copies, "take_snapshot", lambda settings: pytest.fail("outside the sandbox"))
    with closing(sqlite3.connect(repo.path / "other.db")) as database:
        database.execute("CREATE TABLE other (x)")
    shutil.copytree(EXAMPLE, repo.path, dirs_exist_ok=True)
    assert drafted(repo, {}).scope == ("queries/", "migrations/")
    assert (repo.path / ".sql-snapshot").is_dir()


@pytest.mark.parametrize(("built", "printed"), [(0, "image_bytes: 7\n"), (1, "")])
def test_an_image_and_its_builder_go_whether_or_not_it_builds(repo, tmp_path, built, printed):
    answers = (
        f'"buildx inspect") exit 1;; "buildx build") exit {built};; "image inspect") echo image_bytes: 7;;'
    )
    (tmp_path / "docker").write_text(
        f'#!/bin/bash\necho "$*" >> "$0.calls"\ncase "$1 $2" in {answers} esac\n'
    )
    (tmp_path / "docker").chmod(0o755)
    run = docker.recipe(Survey(repo.write({"Dockerfile": "FROM scratch"}).path)).run
    env = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    done = subprocess.run(["bash", "-c", run], env=env, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (built, printed)
    name = "autoimprove-project-trial"
    calls = (tmp_path / "docker.calls").read_text().splitlines()
    assert f"--builder {name} --load --tag {name}" in calls[2]
    assert calls[-2:] == [f"image rm {name}", f"buildx rm --force {name}"]
