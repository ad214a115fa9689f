"""Checks that break in the middle of a run, for a reason outside the code."""

import pytest

import autoimprove
from autoimprove.engine import retry
from autoimprove.engine.health_check import SUSPECT_AFTER
from autoimprove.errors import AutoimproveError
from tests.support.scripted import LIGHT_RUN, LIGHT_TEST, cost, light_project, run, statuses

ROUNDS = SUSPECT_AFTER + 2


def outage(repo, key, failures):
    """The first agent takes a service down. It comes back after so many calls of the `test` or the `run`."""
    down = repo.path.parent / "down"
    probe = f"if [ -e {down} ] && [ $(wc -l < {down}) -lt {failures} ]; then echo >> {down}; echo refused; exit 1; fi"
    steps = [cost(99 - number) for number in range(ROUNDS)]
    steps[0] += f"; touch {down}"
    command = {"test": LIGHT_TEST, "run": LIGHT_RUN}[key]
    light_project(repo, steps, **{key: f"{probe}; {command}"})
    return down


def agent_calls(repo):
    return len(list(repo.path.parent.glob("brief-*")))


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(retry, "FIRST_WAIT_S", 0.0001)


@pytest.mark.parametrize(("key", "status"), [("test", "test_failed"), ("run", "error")])
def test_the_agent_waits_until_the_checks_work_again(repo, key, status):
    outage(repo, key, failures=SUSPECT_AFTER + 3)
    autoimprove.run(repo.path / "improve.md", yes=True)
    assert statuses(repo.json("log")) == [status] * SUSPECT_AFTER + ["kept", "kept"]


def test_checks_that_stay_broken_end_the_run_and_it_resumes(repo):
    down = outage(repo, "test", failures=1000)
    with pytest.raises(AutoimproveError, match=r"passed its checks before(?s:.*)refused(?s:.*)same command"):
        autoimprove.run(repo.path / "improve.md", yes=True)
    assert (agent_calls(repo), repo.json("status")["state"]) == (SUSPECT_AFTER, "interrupted")
    down.unlink()
    _, log = run(repo)
    assert statuses(log)[SUSPECT_AFTER:] == ["kept", "kept"]


def test_an_agent_that_breaks_the_code_is_not_held_up(repo):
    light_project(repo, [cost(90, body=str(number + 5)) for number in range(ROUNDS)])
    done = repo.cli("--yes")
    assert statuses(repo.json("log")) == ["test_failed"] * ROUNDS and "The agent waits" not in done.output
