"""Whole fleets, as background processes on a machine without tmux."""

import os
import re
import signal
from pathlib import Path

from autoimprove.extras.fleet.base import Base
from tests.extras.fleet.conftest import HANG, backdate, by_name, paid, thinking
from tests.support import scripted
from tests.support.model_server import Call, ModelServer
from tests.support.repo import wait_for


def test_failures_stop_nobody_else_and_the_users_files_stay(yard):
    good = yard.project("good", [paid(90, 0.25), paid(95, 0.25)])
    red = yard.project("red", [], stop="rounds: 1", run="exit 1")
    silent = yard.project("silent", [scripted.cost(90)] * 3)
    yard.configure({"path": "gone"}, red, silent, {"path": good.path, "benchmarks": ["false"]}, cap=5)
    before = good.fingerprint()

    night = yard.night()

    assert [each["state"] for each in night.values()] == ["failed", "failed", "failed", "finished"]
    assert night["gone"]["error"].startswith(f"{yard.file}:2: there is no folder")
    # An unknown cost is not taken as free: the agent is stopped after its first turn.
    assert "`api_budget_usd`" in night["silent"]["remedy"]
    assert not (silent.path.parent / "brief-2").exists()
    assert (night["good"]["run"]["best_score"], night["good"]["run"]["stop_reason"]) == (90, "rounds")
    assert good.fingerprint() == before
    log = Base().log.read_text()
    assert "good: #1 ✓ kept" in log and "good: Verified gain: 10.0% better" in log and "gone: Failed" in log
    shown = yard.cli("fleet", "status").stdout
    assert "10.0% better (verified gain)" in shown and "Spent today: $0.50 of $5.00." in shown


def test_the_cap_is_shared_and_the_next_day_goes_on(yard):
    projects = [yard.project(name, [paid(99 - n, 1) for n in range(6)]) for name in ("one", "two")]
    yard.configure(*projects, cap=2)

    night = yard.night()
    spent = sum(each["spent_today_usd"] for each in night.values())
    assert spent in (2, 3)  # The other project's call may be under way when the cap is reached.
    for each in night.values():
        assert each["run"]["stop_reason"] == "cost" and "daily $2.00" in each["run"]["stop_detail"]

    again = yard.cli("fleet", "start", "--yes")
    assert "Today's $2.00 is spent" in again.stdout and "Started 0 of 2" in again.stdout

    for project in projects:
        backdate(project)
    next_night = yard.night()
    today = sum(each["spent_today_usd"] for each in next_night.values())
    assert today in (2, 3)
    assert sum(each["run"]["counts"]["kept"] for each in next_night.values()) == spent + today


def test_the_cap_ends_a_proposal_between_model_calls(yard, monkeypatch):
    # Every call costs $1, and the model never stops reading.
    project = yard.project("reader", [], stop="rounds: 5", agent="model: scripted\nprice: 1000, 0")
    spec = re.sub(r"provider: command\n.*", "provider: openai", project.read("improve.md"))
    yard.configure(project.write({"improve.md": spec}), cap=3)
    with ModelServer(Call("read_file", {"path": "lib.py"})) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", "dummy-key-for-a-scripted-server")
        run = yard.night()["reader"]["run"]
    assert (run["stop_reason"], run["cost_usd"], sum(run["counts"].values())) == ("cost", 3, 1)
    assert len(server.requests) == 3


def test_the_time_limit_cuts_a_proposal_short_and_is_for_each_start(yard):
    project = yard.project("slow", [f'[ -e "$OUTSIDE/quick" ] || sleep 600; {scripted.cost(90)}'])
    yard.configure({"path": project.path, "time_limit_minutes": 0.02})
    first = yard.night()["slow"]["run"]
    assert (first["stop_reason"], first["best_score"]) == ("budget", 100)

    # The same limit again, though the run has used it up once.
    second = yard.night()["slow"]["run"]
    assert second["duration_s"] >= first["duration_s"] + 1.2 and "a start" in second["stop_detail"]


def test_nothing_runs_unconfirmed(yard):
    ran = yard.path / "ran"
    project = yard.project("new", [scripted.cost(90)], test=f"touch {ran}")
    yard.configure(project)
    [project_status] = yard.json("fleet", "start", code=3)["projects"]
    assert project_status["state"] == "failed" and "Go ahead" in project_status["error"]
    assert not ran.exists() and not Base().running


def test_starting_twice_a_kill_and_stopping(yard):
    first, second = (yard.project(name, [scripted.cost(90), HANG]) for name in ("first", "second"))
    yard.configure(first, second)
    started = yard.cli("fleet", "start", "--yes")
    assert f"Follow it in {Base().log}" in started.stdout and "no daily cap" in started.stdout
    thinking(first), thinking(second)
    pids = {name: each["pid"] for name, each in by_name(yard.json("fleet", "status")).items()}

    os.kill(pids["first"], signal.SIGKILL)
    wait_for(lambda: sum(project_state.running for project_state in Base().project_states()) == 1)
    assert by_name(yard.json("fleet", "status"))["first"]["state"] == "interrupted"
    other = yard.write({"other.yaml": "projects: [elsewhere]"}).cli(
        "fleet", "start", "--config=other.yaml", code=3
    )
    assert "is running" in other.stderr
    assert "is running" in yard.cli("fleet", "stop", "--config=other.yaml", code=3).stderr
    restarted = by_name(yard.json("fleet", "start"))
    assert restarted["first"]["state"] == "running" and restarted["second"]["pid"] == pids["second"]

    yard.file.write_text("half: [edited")
    for each in yard.json("fleet", "stop")["projects"]:
        assert (each["state"], each["run"]["stop_reason"]) == ("finished", "stopped")
        assert each["run"]["verified"]["holds"]
        assert "Verified gain" in Path(each["log"]).read_text()


def test_stopping_when_there_never_was_a_fleet(yard):
    assert yard.json("fleet", "stop")["running"] is False


def test_two_goals_in_one_folder_each_get_a_run(yard):
    project = yard.project("both", [scripted.cost(90, memory=20)])
    project.commit(
        {"memory.md": project.read("improve.md").replace("tiny", "lean").replace("COST", "MEMORY")}
    )
    yard.configure(project, {"path": project.path, "goal": "memory"})
    runs = {each["goal"]: each["run"] for each in yard.night().values()}
    assert {goal: (run["branch"], run["best_score"]) for goal, run in runs.items()} == {
        "improve.md": ("autoimprove/tiny", 90),
        "memory.md": ("autoimprove/lean", 10),
    }
