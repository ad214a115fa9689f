import os
import signal
import time

import pytest

from tests.support.crashes import leftovers
from tests.support.repo import wait_for
from tests.support.scripted import LIGHT_RUN, cost, lib, light_project, project, run, statuses

HANG = "import os, time\nos.system('setsid sleep 600 & touch {flag}')\ntime.sleep(600)\n"


@pytest.mark.parametrize(
    ("signum", "check", "in_agent"),
    [
        (signal.SIGINT, "sandbox: off", True),
        (signal.SIGTERM, "sandbox: off", False),
        (signal.SIGHUP, "", True),
        (signal.SIGINT, "", False),
        (signal.SIGHUP, "workspace: in-place\nsandbox: off", False),
    ],
)
def test_a_signal_leaves_no_child_and_the_checkout_as_it_was(repo, signum, check, in_agent):
    flag = repo.path.parent / "hanging"
    step = (
        f"setsid sleep 600 & touch {flag}; sleep 600" if in_agent else cost(90, extra=HANG.format(flag=flag))
    )
    engine = project(repo, [step], check=check, run=LIGHT_RUN).spawn("--yes")
    wait_for(flag.exists)
    assert (engine.end(signum), leftovers(repo), repo.read("lib.py")) == (130, [], lib(100))


def test_time_spent_suspended_is_no_timeout_and_the_sample_is_taken_again(repo):
    flag, woken = repo.path.parent / "measuring", repo.path.parent / "woken"
    slow = (
        f"import os, time\nwhile not os.path.exists('{woken}'):\n"
        f"    MEMORY = 99\n    open('{flag}', 'w')\n    time.sleep(0.05)\n"
    )
    project(repo, [cost(90, extra=slow)], test=None, check="timeout: 4s\ncoverage: off\nruns: 1")
    engine = repo.spawn("--yes")
    wait_for(flag.exists)
    os.kill(engine.pid, signal.SIGSTOP)
    time.sleep(5)
    os.kill(engine.pid, signal.SIGCONT)
    woken.touch()
    engine.wait()
    (only,) = repo.json("log")
    assert (only["status"], only["metrics"]) == ("kept", {"memory": 10})


def test_git_gc_beside_a_run_does_no_harm(repo):
    collecting = f"git -C {repo.path} gc -q --prune=now; "
    settings = {
        "check": f"holdout: {LIGHT_RUN}\nholdout-files: hidden",
        "files": {"hidden": "x"},
    }
    summary, experiments = run(
        light_project(repo, [collecting + cost(90), collecting + cost(80)], **settings)
    )
    assert statuses(experiments) == ["kept", "kept"] and summary["holdout"]["holds"]
