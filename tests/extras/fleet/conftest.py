import json
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import psutil
import pytest
import yaml

from autoimprove.extras.fleet.base import Base
from tests.support import scripted
from tests.support.forked import ForkedRepo
from tests.support.repo import wait_for

HANG = 'touch "$OUTSIDE/thinking"; sleep 600'


def paid(score, dollars):
    """A step that sets the score and reports what it cost."""
    return f"""{scripted.cost(score)}; echo '{{"cost_usd": {dollars}}}' > "$AUTOIMPROVE_RESULT" """


def backdate(repo, days=1):
    """Make the journal read as if it had been written on an earlier day."""
    journal = repo.path / ".autoimprove/journal.jsonl"
    then = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() - days * 25 * 3600))
    records = [{**json.loads(line), "at": then} for line in journal.read_text().splitlines()]
    journal.write_text("".join(json.dumps(each) + "\n" for each in records))


class Yard(ForkedRepo):
    """A folder of projects, from which the fleet is driven."""

    def project(self, name, steps, **settings):
        return scripted.light_project(
            ForkedRepo.create(self.path / f"{name}-outside" / name), steps, **settings
        )

    def configure(self, *projects, cap=None, **top):
        self.file = Path.home() / ".config/autoimprove/fleet.yaml"
        self.file.parent.mkdir(parents=True, exist_ok=True)
        listed = [each if isinstance(each, dict) else {"path": each.path} for each in projects]
        listed = [{**each, "path": str(each["path"])} for each in listed]
        limits = {} if cap is None else {"token_threshold": {"api_budget_usd": cap}}
        self.file.write_text(yaml.safe_dump({"projects": listed, **limits, **top}, sort_keys=False))

    def night(self, *flags):
        """Start, wait for the end, and return the projects by name."""
        self.cli("fleet", "start", "--yes", *flags)
        return self.morning()

    def morning(self):
        wait_for(lambda: not Base().running)
        return by_name(self.json("fleet", "status"))


def by_name(status):
    return {each["name"]: each for each in status["projects"]}


def thinking(repo):
    wait_for((repo.path.parent / "thinking").exists)


@pytest.fixture
def socket_folder(monkeypatch):
    # Not under tmp_path, which can be too long for a socket's name.
    with tempfile.TemporaryDirectory(prefix="tmux") as folder:
        monkeypatch.setenv("TMUX_TMPDIR", folder)
        yield Path(folder)


@pytest.fixture(scope="session")
def path_without_tmux(agentless_path, tmp_path_factory):
    own, others = agentless_path.split(os.pathsep)
    copy = tmp_path_factory.mktemp("no-tmux") / "bin"
    shutil.copytree(others, copy, symlinks=True, ignore=shutil.ignore_patterns("tmux"))
    return os.pathsep.join([own, str(copy)])


@pytest.fixture
def yard(tmp_path, monkeypatch, socket_folder, path_without_tmux):
    """A machine without tmux."""
    monkeypatch.setenv("PATH", path_without_tmux)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(Path.home() / ".config"))
    yield Yard(tmp_path)
    for project_state in Base().project_states():
        if project_state.running:
            psutil.Process(
                wait_for(lambda project_state=project_state: project_state.noted().get("pid"))
            ).terminate()
    wait_for(lambda: not Base().running)


@pytest.fixture
def tmux(yard, monkeypatch, agentless_path, socket_folder):
    """Adds tmux, on a socket of this test's own."""
    monkeypatch.setenv("PATH", agentless_path)
    if not shutil.which("tmux"):
        pytest.skip("tmux is not installed")
    (socket_folder / f"tmux-{os.getuid()}").mkdir(mode=0o700)
    own = ["tmux", "-S", str(socket_folder / f"tmux-{os.getuid()}" / "default")]

    def call(*arguments):
        return subprocess.run([*own, *arguments], capture_output=True, text=True, timeout=20).stdout

    yield call
    call("kill-server")
