import shutil
from pathlib import Path

import pytest

from autoimprove.errors import NotReady
from autoimprove.sql.postgres_server import programs

EXAMPLE = Path(__file__).parents[2] / "examples/sql"


@pytest.fixture
def postgres():
    try:
        return programs()
    except NotReady:
        pytest.skip("needs PostgreSQL")


@pytest.fixture(params=["sqlite", "postgresql"])
def shop(request, repo, monkeypatch):
    """The example, on each engine, as the current folder."""
    if request.param == "postgresql":
        request.getfixturevalue("postgres")
    shutil.copytree(EXAMPLE, repo.path, dirs_exist_ok=True)
    repo.write({"improve-sql.toml": repo.read("improve-sql.toml").replace('"sqlite"', f'"{request.param}"')})
    monkeypatch.chdir(repo.path)
    return repo
