"""`workspace: in-place` beside a user who goes on working."""

import json
import signal
import subprocess
import sys

import pytest

from tests.support.repo import wait_for
from tests.support.scripted import cost, lib, light_project, run, statuses


def in_place(repo, steps, **settings):
    return light_project(repo, steps, check="workspace: in-place", **settings)


def meanwhile(repo, score, script):
    """A step whose code does something in the checkout the first time that it runs, as the user might."""
    flag = str(repo.path.parent / "done")
    once = (
        f"import os\nif not os.path.exists({flag!r}):\n    open({flag!r}, 'w')\n    os.system({script!r})\n"
    )
    return cost(score, extra=once)


def test_an_edit_during_a_comparison_is_not_credited_to_the_candidate(repo):
    bench = "import lib\nprint('SCORE:', lib.COST + int(open('extra').read()))\n"
    steps = [meanwhile(repo, 110, "echo 0 > extra")]
    _, log = run(
        in_place(repo, steps, test=None, run="python3 bench.py", files={"bench.py": bench, "extra": "50\n"})
    )
    assert (statuses(log), log[0]["baseline_score"], repo.read("extra")) == (["discarded"], 100, "0\n")


def test_the_users_new_commits_stay_on_disk(repo):
    commit = f"cd {repo.path}; echo new > feature; git add feature; git commit -qm Mine"
    bench = "import lib, os\nprint('SCORE:', lib.COST - os.path.exists('feature'))\n"
    _, log = run(in_place(repo, [f"{cost(90)}; {commit}"], run="python3 bench.py", files={"bench.py": bench}))
    assert (log[0]["baseline_score"], log[0]["score"], repo.git("status", "--porcelain")) == (99, 89, "")


def test_a_path_that_the_user_occupies_is_refused(repo):
    in_place(repo, [f"{cost(90)}; touch src/notes"], scope="lib.py, src/", files={"src/a": ""})
    before = repo.write({"src/notes/draft.local": "mine"}).fingerprint()
    assert "src/notes/draft.local" in repo.cli("--yes", code=3).stderr
    assert repo.fingerprint() == before


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_the_very_bytes_come_back_after_a_signal_and_git_clean(repo, number):
    in_place(
        repo, [meanwhile(repo, 90, "git clean -qxfd; touch ../held; sleep 600")], test="python3 check.py"
    )
    repo.git("config", "core.autocrlf", "true")
    (repo.path / "lib.py").chmod(0o600)
    child = repo.spawn("--yes")
    wait_for((repo.path.parent / "held").exists)
    child.end(number)
    if number == signal.SIGKILL:
        repo.cli("clean")
    file = repo.path / "lib.py"
    assert (file.read_bytes(), file.stat().st_mode & 0o777) == (lib(100).encode(), 0o600)


def test_a_loan_that_an_earlier_release_left_is_taken_back(repo):
    run(in_place(repo, [cost(90)]))
    loan = {"head": repo.git("rev-parse", "HEAD"), "commit": repo.git("rev-parse", "autoimprove/tiny")}
    repo.write({"lib.py": lib(90), ".autoimprove/in-place.json": json.dumps(loan)}).cli("recover")
    assert repo.read("lib.py") == lib(100)


_SIGNALLED_WHILE_LENDING = """
import os, signal, sys
from pathlib import Path
from autoimprove.system.checkout_config import CheckoutConfig
from autoimprove.execute.in_place import InPlaceCheckout
from autoimprove.system.project import Project

base, candidate, clears_up = sys.argv[1:]
checkout, sent = InPlaceCheckout(Project(Path.cwd()), CheckoutConfig(), base), []

def signal_once(event, args):
    if event == "os.rename" and str(args[1]).endswith("project/lib.py") and not sent:
        sent.append(os.kill(os.getpid(), signal.SIGINT))

signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job starts with it ignored.
sys.addaudithook(signal_once)
try:
    checkout.load(candidate)
except KeyboardInterrupt:
    if clears_up:
        checkout.release()
        os._exit(130)
    sys.exit(130)
"""


@pytest.mark.parametrize("clears_up", ["yes", ""])
def test_a_signal_that_comes_just_as_files_are_lent_leaves_none_behind(repo, clears_up):
    repo.commit({"lib.py": lib(100)})
    repo.commit({"lib.py": lib(90)})
    commits = repo.git("rev-parse", "HEAD~", "HEAD").split()
    repo.git("reset", "--hard", "HEAD~")
    done = subprocess.run(
        [sys.executable, "-c", _SIGNALLED_WHILE_LENDING, *commits, clears_up], cwd=repo.path
    )
    assert (done.returncode, repo.read("lib.py")) == (130, lib(100))
