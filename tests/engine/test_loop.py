import json
import os
import signal
import subprocess

import psutil
import pytest

from tests.support.crashes import hear_signals
from tests.support.repo import wait_for
from tests.support.scripted import brief, cost, lib, light_project, project, put, run, statuses

HANG = 'touch "$OUTSIDE/hanging"; sleep 600'


def sleepers(marker):
    return [each for each in psutil.process_iter(["cmdline"]) if each.info["cmdline"] == ["sleep", marker]]


def test_every_status_and_an_untouched_checkout(repo):
    steps = [
        cost(90),
        cost(90, extra="# tidier\n"),
        cost(95),
        cost(10, body="3 * x"),
        cost(20, memory=99),
        "echo the agent broke >&2; exit 3",
        cost(30) + "; echo '' >> bench.py",
        "echo Nothing to do",
        cost(95),
        cost(80),
    ]
    project(repo, steps, check="guard: METRIC memory < 50\nkeep_if_equal: true")
    before = repo.fingerprint()

    summary, log = run(repo)

    assert statuses(log) == [
        *("kept", "kept_equal", "discarded", "test_failed", "guard_failed"),
        *("error", "rejected", "no_change", "no_change", "kept"),
    ]
    assert repo.fingerprint() == before
    assert (summary["state"], summary["stop_reason"]) == ("finished", "rounds")
    assert (summary["baseline_score"], summary["best_score"], summary["cost_usd"]) == (100, 80, None)
    assert summary["verified"]["holds"] and summary["verified"]["gain_pct"] == pytest.approx(20)
    assert [log[0][key] for key in ("title", "score", "delta_pct", "confidence", "runs")] == [
        "Cost 90",
        90,
        -10,
        None,
        2,
    ]
    assert (log[2]["runs"], log[2]["metrics"], log[6]["runs"]) == (1, {"memory": 10}, 0)
    assert repo.git("log", "--format=%s", "main..autoimprove/tiny").splitlines() == [
        "Cost 80",
        "Cost 90",
        "Cost 90",
    ]
    assert repo.git("rev-parse", summary["backup_branch"]) == repo.git("rev-parse", "main")
    pinned = repo.git("for-each-ref", "--format=%(objectname)", "refs/autoimprove").split()
    assert all(each["commit"] in pinned for each in log if each["files_changed"])
    assert json.loads(repo.read(".autoimprove/baseline.json"))["score"] == 100
    assert json.loads(repo.read(".autoimprove/experiments/001-cost-90.json")) == log[0]
    assert repo.git("status", "--porcelain") == ""
    last = brief(repo, 10)
    assert all(
        fact in last
        for fact in ("Keep it readable.", "double is broken", "Best so far: 90", "bench.py (a script")
    )


def test_stop_rules_and_going_on_once_they_are_raised(repo):
    light_project(repo, [cost(90), cost(80), cost(81), cost(82), cost(1)], stop="RULE")
    text = repo.read("improve.md")
    for rule, reason, experiments in (
        ("rounds: 1", "rounds", 1),
        ("target: 85", "target", 2),
        ("stale: 2", "stale", 4),
    ):
        summary, log = run(repo.write({"improve.md": text.replace("RULE", rule)}))
        assert (summary["stop_reason"], len(log)) == (reason, experiments)
        journal = repo.read(".autoimprove/journal.jsonl")
        repo.cli("--yes")
        assert repo.read(".autoimprove/journal.jsonl") == journal


def test_no_stop_rule_means_stale_20_said_aloud(repo):
    done = light_project(repo, [], stop="").cli("--yes")
    assert "stale: 20" in done.output
    assert len(repo.json("log")) == 20


def test_the_budget_ends_an_experiment_in_flight(repo):
    summary, log = run(light_project(repo, ["sleep 601"], stop="budget: 1s"))
    assert (summary["stop_reason"], log, sleepers("601")) == ("budget", [], [])


@pytest.mark.parametrize("sandbox", ["auto", "off"])
def test_a_timeout_ends_the_whole_tree(repo, sandbox):
    marker = f"602.{len(sandbox)}"
    hang = f"import subprocess\nsubprocess.run('setsid sleep {marker} & trap \"\" TERM; sleep {marker}', shell=True)\n"
    project(repo, [cost(1, extra=hang)], test=None, check=f"timeout: 3s\nsandbox: {sandbox}")
    _, log = run(repo)
    assert statuses(log) == ["error"] and "timed out" in log[0]["reason"]
    assert sleepers(marker) == []


def test_ctrl_c_then_the_same_command_resumes(repo):
    light_project(repo, [cost(90), f'test -e "$OUTSIDE/hanging" || {{ {HANG}; }}; {cost(80)}'])
    child = repo.spawn("--yes")
    wait_for((repo.path.parent / "hanging").exists)
    assert repo.json("status")["state"] == "running"
    assert "Another run" in repo.cli("--yes", code=3).stderr
    assert (child.end(signal.SIGINT), repo.json("status")["state"]) == (130, "interrupted")

    _, log = run(repo)
    assert [(each["id"], each["status"]) for each in log] == [(1, "kept"), (2, "kept")]


def test_detach_then_stop(repo):
    light_project(repo, [cost(90), HANG])
    assert repo.json("--yes", "--detach")["state"] == "running"
    wait_for((repo.path.parent / "hanging").exists)
    repo.git("clean", "-fdx")  # This deletes the journal and the lock, which the run puts back.
    wait_for((repo.path / ".autoimprove/journal.jsonl").exists)
    assert (repo.json("status")["state"], repo.git("status", "--porcelain")) == ("running", "")
    summary = repo.json("stop")
    assert (summary["stop_reason"], summary["best_score"], summary["verified"]["holds"]) == (
        "stopped",
        90,
        True,
    )


def test_a_closed_terminal_interrupts_and_closed_streams_are_no_obstacle(repo):
    light_project(repo, [f'[ -e "$OUTSIDE/hanging" ] || {{ {HANG}; }}; {cost(90)}'])
    screen, terminal = os.openpty()
    child = repo.start("--yes", stdout=terminal, stderr=terminal, preexec_fn=hear_signals)
    os.close(terminal)
    while not (repo.path.parent / "hanging").exists():
        os.read(screen, 2**16)
    child.send_signal(signal.SIGHUP)
    os.close(screen)
    assert child.wait(60) == 130
    subprocess.run("autoimprove --yes <&- >&- 2>&-", shell=True, cwd=repo.path, check=True)
    assert repo.json("status")["best_score"] == 90


def test_stop_does_not_wait_for_readiness(repo):
    marker = repo.path.parent / "hanging"
    child = light_project(repo, [cost(90)], test=f"touch {marker}; sleep 60").start(
        "--yes", preexec_fn=hear_signals
    )
    wait_for(marker.exists)
    assert any("Trying your commands" in line for line in child.stdout), "a slow step says what it is doing"
    assert "Stopped during set-up" in repo.cli("stop").stdout
    child.communicate(timeout=60)
    assert child.returncode == 130


def test_a_finished_run_refuses_another_score_and_others_commits_and_is_archived_whole(repo):
    first, _ = run(light_project(repo, [cost(90), cost(80)], stop="rounds: 1"))
    repo.write({"improve.md": repo.read("improve.md").replace("goal: lower", "goal: higher")})
    assert "--fresh" in repo.cli("--yes", "--rounds", "2", code=3).stderr
    repo.git("checkout", "improve.md")

    repo.git("switch", "-q", "autoimprove/tiny")
    mine = repo.commit({"mine.txt": "mine"})
    repo.git("switch", "-q", "main")
    assert "did not make" in repo.cli("--yes", "--rounds", "2", code=3).stderr
    assert repo.git("rev-parse", "autoimprove/tiny") == mine

    second, log = run(repo, "--fresh")
    assert (second["branch"], len(log)) == ("autoimprove/tiny", 1)
    assert len(list(repo.path.glob(".autoimprove/archive/*/journal.jsonl"))) == 1
    assert "autoimprove-archive/tiny" in repo.git("branch", "--contains", first["best_commit"])


def test_the_result_file_and_superseded_experiments(repo):
    result = {"title": "Better", "reasoning": "Because.", "supersedes": [1], "cost_usd": 0.25}
    light_project(repo, [cost(123), f"{cost(90)}; echo '{json.dumps(result)}' > $AUTOIMPROVE_RESULT", "true"])
    summary, log = run(repo)
    assert {key: log[1][key] for key in result} == result
    assert summary["cost_usd"] == 0.25
    assert "Cost 123" in brief(repo, 2) and "Cost 123" not in brief(repo, 3)


def test_same_size_edits_are_never_run_from_stale_bytecode(repo):
    values = [190, 180, 185, 170, 175, 160]
    steps = [put("lib.py", lib(value)) for value in values]
    _, log = run(light_project(repo, steps, files={"lib.py": lib(199)}, test=None, run="python3 bench.py"))
    assert [each["score"] for each in log] == values


def test_before_and_after_commands(repo, monkeypatch):
    monkeypatch.setenv("A_TOKEN", "planted0123456789")
    hooks = (
        'before: echo "Try caching in $(grep -o \'"id": [0-9]*\' | head -1)"\n'
        "after: cat >> ../after.jsonl; printf '%s%0190d' $A_TOKEN 0; false"
    )
    said = light_project(repo, [cost(90), cost(95)], agent=hooks).cli("--yes").output
    assert "The `after` command exited" in said and "123456789" not in said
    assert 'Try caching in "id": 2' in brief(repo, 2)
    heard = [json.loads(line) for line in repo.read("../after.jsonl").splitlines()]
    assert statuses(heard) == ["kept", "discarded"]


def test_the_command_flag_names_the_agent(repo):
    light_project(repo, ["false"])
    assert repo.json("--yes", "--command", cost(70))["best_score"] == 70
    assert "no effect" in repo.cli("--provider", "tune", "--command", "true", code=2).stderr
