"""program.md, and the log that following it leaves."""

import json
import os
import re
import subprocess

import pytest

from tests.support import scripted
from tests.support.scripted import lib


def exported(repo, **settings):
    scripted.project(repo, [], **{"stop": "rounds: 3", **settings})
    repo.cli("--export")
    return repo.read("program.md")


def test_the_program_holds_this_projects_rules_and_nothing_was_run(repo):
    check = (
        "score: METRIC memory\nguard: peak (\\d+) <= baseline + 10%\nguard: .a.b > 0.5\nmin-gain: 2%\n"
        "keep_if_equal: true\nsetup: touch ran\nholdout: python3 bench.py x\nholdout-files: cases.py"
    )
    program = exported(repo, scope="*.py", check=check, stop="budget: 2h\ntarget: 7", files={"cases.py": ""})
    for expected in (
        *("`METRIC memory=`", "`` peak (\\d+) ``: must be `<=` its value at the baseline +10%"),
        *("jq expression `` .a.b ``", "`>` 0.5", "less than 2%", "kept_equal", "holdout.sh", "2h00m"),
        *("7 or lower", "> Keep it readable.", "\npython3 check.py\n"),
    ):
        assert expected in program
    assert re.findall(r"^- `(\w+\.py)`", program, re.MULTILINE) == ["lib.py"]
    assert repo.git("status", "--porcelain", "--ignored") == "?? program.md"


def test_each_key_of_check_is_followed_or_named_as_left_out(repo):
    check = "build: touch built\nsame: test -e built && cat lib.py\nalso: peak-memory lower\nscore: cpu-time"
    scripted.project(repo, [], stop="rounds: 1", check=check)
    assert "cannot follow also, allow" in repo.cli("--export").output
    program = repo.read("program.md")
    assert "sets `also`, `allow`, which only" in program and "add `user` and `sys`" in program

    def status(command):
        return subprocess.run(["bash", "-ec", command], cwd=repo.path, capture_output=True).returncode

    compare = re.search(r"`(bash .autoimprove/behaviour.sh [^`]*)`", program)[1]
    assert status(re.search(r"(?s)```sh\n(.*?)```", program)[1]) == status(compare) == 0
    repo.write({"lib.py": lib(90)})
    assert status(compare) == 1


def test_scripts_behind_a_task_are_no_more_editable_than_in_a_run(repo):
    program = exported(
        repo, scope="*.py", test="make test", files={"Makefile": "test:\n\tpython3 check.py\n"}
    )
    assert re.findall(r"^- `(\w+\.py)`", program, re.MULTILINE) == ["lib.py"]


def test_only_an_unedited_export_is_replaced(repo):
    program = exported(repo, stop="cost: 5")
    assert "the last 20 experiments" in program
    repo.cli("--export", "--rounds", "7")
    assert "holds 7 experiments" in repo.read("program.md")
    repo.write({"program.md": "My own notes.\n" + program})
    for path in ("program.md", "improve.md"):
        before = repo.read(path)
        assert "left as it is" in repo.cli("--export", path, code=2).stderr
        assert repo.read(path) == before
    assert repo.json("--export", "docs/")["path"] == str(repo.path / "docs/program.md")


@pytest.mark.parametrize("settings", [{"check": "score: judge"}, {"goal": "pass"}])
def test_a_run_without_a_score_cannot_be_exported(repo, settings):
    scripted.project(repo, [], stop="rounds: 1", **settings)
    assert "prints a score" in repo.cli("--export", code=2).stderr


def test_its_commands_work_as_written_and_its_log_can_be_read(repo):
    program = exported(repo)
    blocks = re.findall(r"```\w+\n(.*?)```", program, re.DOTALL)
    set_up, baseline, save, record = blocks
    repo.write({"notes.txt": "mine"})

    def shell(text, **words):
        return subprocess.check_output(["bash", "-ec", fill(text, **words)], cwd=repo.path, text=True).strip()

    def fill(text, **words):
        return re.sub(r"\b[A-Z_]{3,}\b", lambda word: str(words.get(word[0], word[0])), text)

    def follow(start, **words):
        return shell(re.search(rf"`(?:sleep 1 && )?({re.escape(start)}[^`]*)`", program)[1], **words)

    shell(set_up)
    follow("git switch --create")
    words = {"SCORE": 100, "TRUE_OR_FALSE": "true", "BASELINE": repo.git("rev-parse", "HEAD")}
    repo.write({".autoimprove/baseline.json": fill(baseline, **words)})
    for number, (cost, best, status) in enumerate([(90, 100, "kept"), (1000, 90, "discarded")], 1):
        follow("git switch --detach autoimprove/")
        repo.write({"lib.py": lib(cost)})
        commit = shell(save, FILES="lib.py", NNN=f"00{number}").split()[-1]
        follow("bash -o pipefail")
        assert follow("AUTOIMPROVE_SEED=", SEED=number).endswith(f"SCORE: {cost}")
        follow("git switch autoimprove/")
        if status == "kept":
            follow("git merge", CANDIDATE=commit)
        words = {"NUMBER": number, "STATUS": status, "SCORE": cost, "BEST_SCORE": best, "RUNS": 1}
        repo.write({f".autoimprove/experiments/00{number}-x.json": fill(record, CANDIDATE=commit, **words)})
        assert repo.git("for-each-ref", "--contains", commit, "refs/autoimprove")
    assert (repo.read("lib.py"), repo.read("notes.txt")) == (lib(90), "mine")

    sloppy = {"id": "003", "status": "error", "score": "n/a", "commit": "--output=x", "files_changed": 3}
    repo.write(
        {".autoimprove/experiments/003.json": json.dumps(sloppy), ".autoimprove/experiments/4.json": "{"}
    )
    log = repo.cli("log")
    assert log.stdout.count("[self-reported]") == 3 and "Skipped 4.json" in log.stderr
    summary = repo.json("status")
    assert (summary["self_reported"], summary["best_score"], summary["verified"]) == (True, 90, None)
    assert "+COST = 1000" in repo.json("show", "2")["diff"]


def test_a_pipe_is_refused_unread(repo):
    scripted.project(repo, [], stop="rounds: 1")
    os.mkfifo(repo.path / "pipe")
    assert "not a regular file" in repo.cli("--export", "pipe", code=2).stderr
