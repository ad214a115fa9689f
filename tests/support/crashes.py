"""Killing the engine, and checking what the resumed run leaves."""

import itertools
import json
import os
import signal
from functools import partial

import psutil

from autoimprove.execute.reaper import TAG
from autoimprove.system.git import Repository
from autoimprove.system.project import Project
from autoimprove.system.store import Store
from tests.support.forked import ForkedRepo
from tests.support.scripted import LIGHT, project

SUM = "echo SCORE: $(( $(cat parts/* | tr '\\n' +) 0 ))"


def _kill_at_boundary(number):
    """Have this engine killed just before or after its Nth write to the journal or a ref."""
    boundaries = itertools.count(1)

    def boundary():
        if next(boundaries) == number:
            os.kill(os.getpid(), signal.SIGKILL)

    def guarded(write):
        def call(*args, **options):
            boundary()
            write(*args, **options)
            boundary()

        return call

    Store.append_line, Repository.set_ref = guarded(Store.append_line), guarded(Repository.set_ref)


def hear_signals():
    """For `preexec_fn`. A child inherits an ignored signal, as under `nohup`, and the engine leaves that as it is."""
    for number in (signal.SIGHUP, signal.SIGINT):
        signal.signal(number, signal.SIG_DFL)


def crash_project(repo, rounds, workers=1):
    """Odd experiments gain 10 each, in files of their own. The agent leaves a daemon behind if it can."""
    steps = [
        f"setsid sleep 300 >/dev/null 2>&1 & echo {90 if number % 2 else 110} > parts/{number}"
        for number in range(1, rounds + 1)
    ]
    files = {f"parts/{number}": "100\n" for number in range(1, rounds + 1)}
    settings = {"check": LIGHT, "agent": f"parallel: {workers}"}
    project(
        repo,
        steps,
        scope="parts/",
        files=files,
        test="true && test -s parts/1 -a $(cat parts/1) -gt 0",
        run=SUM,
        **settings,
    )
    return repo.fingerprint()


def killed_at_boundary(repo, number, *flags):
    """Whether the run had that many boundaries."""
    code = ForkedRepo(repo.path).spawn("--yes", *flags, prepare=partial(_kill_at_boundary, number)).wait()
    assert code in (0, -signal.SIGKILL)
    return code != 0


def killed_after(repo, seconds, signum=signal.SIGKILL):
    """Whether the run was still going by then. After a signal that it can catch, it must leave nothing running."""
    child = ForkedRepo(repo.path).spawn("--yes")
    if (code := child.wait(seconds)) is not None:
        assert code == 0
        return False
    assert child.end(signum) is not None
    assert signum == signal.SIGKILL or leftovers(repo) == []
    return True


def recorded(repo):
    """The experiments in the journal's whole lines."""
    journal = repo.path / ".autoimprove/journal.jsonl"
    lines = journal.read_text().split("\n")[:-1] if journal.exists() else []
    return [record["experiment"] for record in map(json.loads, lines) if record["type"] == "experiment"]


def assert_resumes_whole(repo, rounds, before):
    earlier = recorded(repo)
    summary = repo.json("--yes")
    log = recorded(repo)
    assert log[: len(earlier)] == earlier, "a record was lost"
    assert sorted(each["id"] for each in log) == list(range(1, rounds + 1)), "a record is missing or doubled"
    kept = [each for each in log if each["status"] == "kept"]
    assert sorted(each["id"] for each in kept) == list(range(1, rounds + 1, 2))
    assert repo.git("rev-list", "--reverse", "main..autoimprove/tiny").split() == [
        each["commit"] for each in kept
    ]
    assert summary["best_score"] == 100 * rounds - 10 * len(kept) and summary["verified"]["holds"]
    assert len(list(repo.path.glob(".autoimprove/experiments/*.json"))) == rounds
    assert repo.fingerprint() == before
    assert leftovers(repo) == []


def second_night(repo):
    """After a night that kept 1, 3, 5 and 7, the user takes 3 and edits the line that 5 changes."""
    crash_project(repo, 9)
    repo.write({"improve.md": repo.read("improve.md").replace("rounds: 9", "rounds: 2")}).commit()
    repo.cli("--yes", "--rounds", "7")
    repo.git("cherry-pick", "autoimprove/tiny~2")
    repo.commit({"parts/5": "99\n"})
    return repo.fingerprint()


def assert_second_night_whole(repo, before):
    summary = repo.json("status")
    if summary["state"] != "finished" or len(summary["nights"]) == 1:
        summary = repo.json("--yes", "--again")
    assert [each["id"] for each in recorded(repo)] == list(range(1, 10))
    trailers = repo.git("log", "--reverse", "--format=%(trailers:valueonly)", "main..autoimprove/tiny")
    assert trailers.split() == ["1", "7", "9"]
    assert [(each["merged"], each["dropped"]) for each in summary["nights"]] == [([], []), ([3], [5])]
    assert (summary["verified"]["before"], summary["verified"]["after"]) == (889, 859)
    assert repo.fingerprint() == before and leftovers(repo) == []


def leftovers(repo):
    key = Project(repo.path).key
    processes = psutil.process_iter(["environ", "cmdline"])
    return [
        each.info["cmdline"]
        for each in processes
        if (each.info["environ"] or {}).get(TAG, "").startswith(key)
    ]
