import shutil
from contextlib import chdir
from pathlib import Path

import pytest

from autoimprove.errors import NotReady
from autoimprove.sql.copies import SNAPSHOT, take_snapshot
from autoimprove.sql.postgres_server import programs
from autoimprove.sql.settings import FILE, load_settings

EXAMPLE = Path(__file__).parents[2] / "examples/sql"


@pytest.fixture(scope="session")
def postgres():
    try:
        return programs()
    except NotReady:
        pytest.skip("needs PostgreSQL")


@pytest.fixture(scope="session", params=["sqlite", "postgresql"])
def loaded_shop(request, tmp_path_factory):
    if request.param == "postgresql":
        request.getfixturevalue("postgres")
    folder = shutil.copytree(EXAMPLE, tmp_path_factory.mktemp("shop"), dirs_exist_ok=True)
    settings = folder / FILE
    settings.write_text(settings.read_text().replace('"sqlite"', f'"{request.param}"'))
    with chdir(folder):
        take_snapshot(load_settings())
    return folder


@pytest.fixture
def shop(loaded_shop, repo, monkeypatch):
    """The example with its snapshot, on each engine, as the current folder."""
    shutil.copytree(loaded_shop, repo.path, dirs_exist_ok=True, ignore=shutil.ignore_patterns(SNAPSHOT.name))
    (repo.path / SNAPSHOT).symlink_to(loaded_shop / SNAPSHOT)
    monkeypatch.chdir(repo.path)
    return repo
