import subprocess
import sys

import pytest

from autoimprove.cli.fleet import autostart
from autoimprove.extras.fleet.base import Base
from tests.extras.fleet.conftest import paid

HOOK = [sys.executable, "-c", "from autoimprove.cli.fleet import autostart; print(autostart() or '', end='')"]


@pytest.fixture
def opted_in(yard):
    """A confirmed project with work left, which has used up today's dollar."""
    project = yard.project("known", [paid(90, 1), paid(80, 1), paid(70, 1)])
    yard.configure(project, cap=1, autostart=True)
    project.cli("run", "--yes", "--rounds", "1")
    assert "Today's $1.00 is spent" in yard.cli("fleet", "start").stdout
    assert Base().autostart.exists()
    return project


def test_it_starts_confirmed_projects_once_and_only_with_budget(yard, opted_in, monkeypatch):
    assert autostart() is None

    unconfirmed = yard.project("stranger", [paid(90, 1)])
    yard.configure(opted_in, unconfirmed, cap=2, autostart=True)
    with monkeypatch.context() as launched:
        launched.setenv("AUTOIMPROVE_PROCESS", "a:1:1")
        assert autostart() is None
        yard.cli("fleet", "start", "--yes", code=3)

    hooks = [subprocess.Popen(HOOK, stdout=subprocess.PIPE, text=True) for _ in range(2)]
    [note] = filter(None, [hook.communicate(timeout=60)[0] for hook in hooks])
    assert "on known, with $1.00" in note
    night = yard.morning()
    assert (night["known"]["run"]["best_score"], night["stranger"]["state"]) == (80, "not_started")
    assert not (unconfirmed.path / ".autoimprove").exists()

    yard.configure(opted_in, cap=9, autostart=True)
    assert autostart() is None
    assert Base().log.read_text().count("known: Started.") == 1


def test_what_holds_it_back(yard, opted_in):
    yard.file.write_text("projcts: []")
    assert "Did you mean `projects`?" in autostart()

    yard.configure(opted_in, cap=9, autostart=False)
    assert autostart() is None and not Base().autostart.exists()

    yard.configure(opted_in, cap=1, autostart=True)
    yard.cli("fleet", "start")
    yard.configure(opted_in, cap=9, autostart=True)
    confirmed = opted_in.read("improve.md")
    opted_in.write({"improve.md": confirmed.replace("test: grep", "test: true; grep")})
    assert Base().autostart.exists() and autostart() is None

    opted_in.write({"improve.md": confirmed})
    yard.cli("fleet", "stop")
    assert autostart() is None and not Base().running
