"""A run driven by `start`, `next`, `try` and `stop`."""

import json
import os
import re
import signal
import time

from tests.clients.step.stepping import BRANCH, Gate, attempt, branch, opened, project, recover
from tests.support import scripted
from tests.support.scripted import lib


def test_a_whole_run_gives_the_engines_verdicts_and_returns_the_checkout(repo):
    scripted.project(repo, [], stop="rounds: 6", check="guard: METRIC memory < 20\ncoverage: off")
    before = repo.fingerprint()
    question = repo.json("start", code=3)["question"]
    assert question["id"] == "confirm" and "python3 bench.py" in question["context"]
    assert repo.json("start", "--answer", "confirm=yes")["mode"] == "step"
    assert branch(repo) == BRANCH
    assert "Keep it readable." in repo.cli("next").stdout

    kept = attempt(repo, 90, "--why", "Less work")
    assert (kept["status"], kept["score"], kept["reasoning"]) == ("kept", 90, "Less work")
    assert repo.git("rev-parse", "HEAD") == kept["commit"]
    worse = attempt(repo, 95)
    assert (repo.read("lib.py"), repo.git("status", "--porcelain")) == (lib(90), "")
    recover(repo, worse["notes"], "put back")
    assert repo.read("lib.py") == lib(95)
    assert "double is broken" in attempt(repo, 50, body="x")["output"]
    attempt(repo, 50, memory=99)
    repo.write({"bench.py": "print('SCORE: 1')", "new/notes.txt": "x"})
    attempt(repo)
    assert not (repo.path / "new").exists()
    last = attempt(repo, 80, "--supersedes", "2")

    assert scripted.statuses(repo.json("log")) == [
        *("kept", "discarded", "test_failed", "guard_failed", "rejected", "kept")
    ]
    assert (last["run"]["stop_reason"], last["run"]["verified"]["gain_pct"]) == ("rounds", 20)
    assert repo.fingerprint() == before
    assert repo.git("show", f"{BRANCH}:lib.py") == lib(80).strip()
    assert repo.json("next")["brief"] is None
    assert "has finished" in repo.cli("try", "-m", "More", code=3).stderr


def test_bad_calls_record_nothing(repo):
    project(repo)
    assert "autoimprove start" in repo.cli("try", "-m", "Early", code=3).stderr
    repo.cli("start", "--yes")
    repo.write({"lib.py": lib(90)})
    assert "-m TITLE" in repo.cli("try", code=2).stderr
    assert "no experiment 7" in repo.cli("try", "-m", "x", "--supersedes", "7", code=2).stderr
    assert (repo.json("log"), repo.read("lib.py")) == ([], lib(90))


def test_a_slow_try_goes_on_in_the_background_and_saves_later_edits(repo):
    gate = Gate(repo)
    opened(repo, test=gate.command)
    assert gate.hold(90)["pending"]
    assert repo.json("next", "--wait", "0")["pending"]
    repo.write({"lib.py": lib(70)})
    gate.open()

    verdict = repo.json("try")
    assert (verdict["id"], verdict["status"], verdict["score"]) == (1, "kept", 90)
    assert repo.read("lib.py") == lib(90)
    repo.cli("try", code=2)
    recover(repo, verdict["notes"], "being measured")
    assert attempt(repo)["score"] == 70


def test_stop_calls_off_a_try_and_saves_its_edits(repo):
    gate = Gate(repo)
    opened(repo, test=gate.command)
    gate.hold(90)
    stopped = repo.cli("stop", "--json")
    assert json.loads(stopped.stdout)["stop_reason"] == "stopped"
    assert (branch(repo), repo.read("lib.py")) == ("main", lib(100))
    recover(repo, stopped.stderr.splitlines(), "never judged")
    assert repo.read("lib.py") == lib(90)


def test_a_killed_try_in_place_gets_its_edits_back_and_is_judged_again(repo):
    gate = Gate(repo)
    opened(repo, test=gate.command, check="workspace: in-place")
    gate.hold(90)
    os.kill(gate.holder(), signal.SIGKILL)
    gate.wait()
    gate.open()
    assert repo.json("next")["brief"]
    assert repo.read("lib.py") == lib(90)
    verdict = repo.json("try")
    assert [verdict[key] for key in ("id", "title", "status", "notes")] == [1, "Cost 90", "kept", []]
    assert attempt(repo, 95)["status"] == "discarded"
    assert (repo.read("lib.py"), repo.git("status", "--porcelain")) == (lib(90), "")


def test_a_crash_after_the_verdict_is_repaired(repo):
    # The `after` command runs between the verdict and the settling of the checkout.
    opened(repo, agent="after: kill -KILL $PPID")
    repo.write({"lib.py": lib(120)})
    assert "cut short" in repo.cli("try", "-m", "Worse", code=1).stderr
    assert repo.read("lib.py") == lib(120)
    assert repo.json("try", "-m", "Worse")["status"] == "discarded"
    assert (repo.read("lib.py"), len(repo.json("log"))) == (lib(100), 1)


def test_a_run_moves_to_headless_and_back(repo):
    scripted.light_project(repo, ["", scripted.cost(80)], test="", check="runs: 1\nprofile: off")
    repo.cli("start", "--yes")
    attempt(repo, 90)
    repo.write({"lib.py": lib(60)})
    took_over = repo.cli("run", "--yes")
    assert (branch(repo), repo.read("lib.py")) == ("main", lib(100))

    repo.cli("start", "--rounds", "3")
    assert repo.read("lib.py") == lib(80)
    recover(repo, took_over.stdout.splitlines(), "never judged", code=1)
    assert re.search("<<<.*COST = 80.*===.*COST = 60", repo.read("lib.py"), re.S)
    assert attempt(repo, 60)["run"]["stop_reason"] == "rounds"
    assert [each["score"] for each in repo.json("log")] == [90, 80, 60]


def test_a_long_silence_counts_as_one_proposal_at_most(repo):
    opened(repo, stop="budget: 15m", agent="timeout: 10m")

    def sleep_all_night():
        os.utime(repo.path / ".autoimprove/journal.jsonl", (time.time() - 30000,) * 2)

    sleep_all_night()
    assert 600 <= attempt(repo, 90)["run"]["duration_s"] < 900
    sleep_all_night()
    assert repo.json("next")["run"]["stop_reason"] == "budget"
    assert branch(repo) == "main"


def test_a_stuck_agent_is_stopped_if_the_user_asked_for_that(repo):
    opened(repo, stop="stuck: stop\ncost: 5", test="grep -q 'return 2' lib.py")
    assert repo.cli("status").stdout.count("stale") == 1
    answers = [attempt(repo, cost, body="x") for cost in (1, 2, 3)]
    assert [each["run"]["stop_reason"] for each in answers] == [None, None, "stuck"]


def test_near_misses_are_bundled_and_the_checkout_follows(repo):
    total = "awk '/^COST/ { sum += $3 } END { print sum }' lib.py more.py"
    opened(repo, scope="lib.py, more.py", run=total, check="min-gain: 15", files={"more.py": "COST = 0\n"})
    attempt(repo, 90)
    attempt(repo.write({"more.py": "COST = -10\n"}))
    # Only a noisy score has near misses, and that would take many runs.
    journal = repo.path / ".autoimprove/journal.jsonl"
    journal.write_text(journal.read_text().replace('"near_miss": false', '"near_miss": true'))
    answer = attempt(repo)
    assert (answer["id"], answer["run"]["best_score"]) == (3, 80)
    assert "Bundle near misses #1, #2: kept" in answer["notes"][-1]
    assert (repo.read("lib.py"), repo.git("status", "--porcelain")) == (lib(90), "")
