"""ship-pr-until-green, against a local bare remote and a stand-in for `gh`."""

import itertools
import json
import os
import signal
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from autoimprove.cli.main import cli
from autoimprove.extras.loops import github
from autoimprove.system.resources import bundled
from tests.extras.loops.support import FIX_BOTH, FIX_DOUBLE, FIX_SQUARE, GOOD, broken_project, lib, statuses
from tests.support.repo import Repo
from tests.support.scripted import brief, write_agent

BRANCH = "autoimprove/ship-feature"
PUSH = ("--answer", "push=yes")


class Hub:
    """The remote and `gh`. The command runs in this process, so that its waits can be shortened."""

    def __init__(self, repo, folder):
        self.repo, self.remote, self._state = repo, Repo(folder / "remote.git"), folder / "gh.json"
        repo.git("clone", "-q", "--bare", ".", str(self.remote.path))
        repo.git("remote", "add", "origin", str(self.remote.path))
        self._state.write_text(
            json.dumps({"remote": str(self.remote.path), "pulls": {}, "logs": [], "mode": ""})
        )

    @property
    def state(self):
        return json.loads(self._state.read_text())

    def set(self, mode):
        self._state.write_text(json.dumps({**self.state, "mode": mode}))

    def agent(self, steps, timeout="1h"):
        shipped = bundled("protocols/loops/shipped/ship-pr-until-green.md").read_text()
        text = f"Agent command: {write_agent(self.repo, steps)}\n{shipped.replace('1h', timeout)}"
        text = f"Sandbox: off\n{text}"
        self.repo.write({".autoimprove-loops/ship-pr-until-green.md": text})

    def ship(self, *flags, code=0):
        done = CliRunner().invoke(cli, ["loop", "ship-pr-until-green", "--yes", "--json", *flags])
        assert done.exit_code == code, (done.output, done.exception)
        return json.loads(done.stdout)

    def branches(self):
        return self.remote.git("branch", "--format=%(refname:short)").split()


@pytest.fixture
def hub(repo, tmp_path, monkeypatch):
    hub = Hub(broken_project(repo, {"lib.py": ""}), tmp_path)
    repo.git("switch", "-q", "-c", "feature")
    repo.commit({"lib.py": lib()}, "Add double and square")
    gh = tmp_path / "bin/gh"
    gh.parent.mkdir()
    gh.write_text(f"#!{sys.executable} -S\n{Path(__file__).with_name('fake_gh.py').read_text()}")
    gh.chmod(0o755)
    monkeypatch.setenv("PATH", f"{gh.parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("FAKE_GH_STATE", str(tmp_path / "gh.json"))
    monkeypatch.setattr(github, "FIRST_POLL_S", 0.001)
    monkeypatch.setattr(github, "SETTLE_S", 0.001)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.chdir(repo.path)
    return hub


def test_it_opens_a_pull_request_and_fixes_ci(hub, repo):
    hub.agent([FIX_DOUBLE, "echo pass > check.py; mkdir .github; touch .github/ci.yml", FIX_SQUARE])
    hub.remote.git("config", "receive.denyNonFastForwards", "true")
    before, main = repo.fingerprint(), hub.remote.git("rev-parse", "main")
    result = hub.ship(*PUSH)
    assert statuses(result) == ["kept_equal", "rejected", "kept"]
    assert result["pull_request"].endswith("/pull/1")
    assert hub.state["pulls"] == {BRANCH: "Add double and square"}
    assert hub.remote.git("log", "--format=%s", f"main..{BRANCH}").splitlines() == [
        "Mend square",
        "Mend double",
        "Add double and square",
    ]
    assert hub.remote.git("rev-parse", BRANCH) == repo.git("rev-parse", BRANCH)
    assert "\n    2 wrong" in brief(repo, 1) and "1 wrong: ['square']" in brief(repo, 2)
    assert (repo.fingerprint(), hub.remote.git("rev-parse", "main")) == (before, main)


def test_it_asks_before_the_first_push_even_with_yes(hub):
    assert hub.ship(code=3)["question"]["id"] == "push"
    assert hub.ship("--answer", "push=no", code=3)["error"] == "Nothing was pushed."
    assert hub.branches() == ["main"] and not hub.state["pulls"]


def test_green_checks_need_no_agent(hub, repo):
    repo.commit({"lib.py": GOOD})
    assert hub.ship(*PUSH)["passed"]
    repo.commit({"notes.txt": "more"})
    assert hub.ship(*PUSH)["passed"]
    assert hub.branches() == [BRANCH, "main"]
    assert hub.remote.git("rev-parse", BRANCH) == repo.git("rev-parse", "HEAD")
    hub.set("merged")
    assert "is merged" in hub.ship(*PUSH, code=3)["error"]


def test_it_never_forces(hub, repo):
    theirs = f"git --git-dir {hub.remote.path} -c user.name=A -c user.email=a@example.invalid"
    push = f"{theirs} update-ref refs/heads/{BRANCH} $({theirs} commit-tree -m Theirs -p {BRANCH} {BRANCH}^{{tree}})"
    hub.agent([f"{push}; {FIX_BOTH}"])
    assert "never forced" in hub.ship(*PUSH, code=3)["error"]
    assert hub.remote.git("log", "-1", "--format=%s", BRANCH) == "Theirs"
    repo.commit({"lib.py": GOOD})
    assert hub.ship(*PUSH)["branch"] == f"{BRANCH}-2"
    assert hub.remote.git("log", "-1", "--format=%s", BRANCH) == "Theirs"


def test_a_fix_that_was_pushed_but_never_judged_is_picked_up(hub, monkeypatch):
    # Each look at the checks takes a minute, however busy the machine is.
    monkeypatch.setattr(github, "time", SimpleNamespace(monotonic=itertools.count(step=60).__next__))
    hub.agent([FIX_DOUBLE, FIX_SQUARE], timeout="5m")
    hub.set("stuck-after-1")
    assert "have not ended" in hub.ship(*PUSH, code=3)["error"]
    hub.set("")
    hub.agent([FIX_DOUBLE, FIX_SQUARE])
    assert [each["title"] for each in hub.ship(*PUSH)["iterations"]] == ["Mend double", "Mend square"]


@pytest.mark.parametrize(
    ("mode", "said"),
    [("logged-out", "not logged in"), ("no-ci", "No check has started"), ("cancelled", "cancelled")],
)
def test_what_is_not_a_verdict_is_neither_green_nor_sent_to_the_agent(hub, repo, monkeypatch, mode, said):
    if mode == "no-ci":
        monkeypatch.setattr(github, "NO_CHECKS_S", 0.0)
    hub.agent([FIX_BOTH])
    hub.set(mode)
    assert said in hub.ship(*PUSH, code=3)["error"]
    assert not (repo.path.parent / "brief-1").exists()
    assert (BRANCH in hub.branches()) == (mode != "logged-out")


def test_the_users_pre_push_hook_can_refuse(hub, repo):
    hook = (
        repo.write({".git/hooks/pre-push": "#!/bin/sh\necho found a secret >&2; exit 1\n"}).path
        / ".git/hooks/pre-push"
    )
    hook.chmod(0o755)
    assert "found a secret" in hub.ship(*PUSH, code=3)["error"]
    assert hub.branches() == ["main"]


def test_nothing_to_ship(hub, repo):
    repo.git("switch", "-q", "main")
    assert "nothing to ship" in hub.ship(*PUSH, code=3)["error"]
