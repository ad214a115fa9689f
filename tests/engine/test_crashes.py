import json
import os
import random
import shutil
import subprocess
import time

import pytest

from autoimprove.engine import branch
from tests.support import crashes
from tests.support.crashes import assert_resumes_whole, crash_project
from tests.support.forked import ForkedRepo
from tests.support.scripted import LIGHT_RUN, cost, light_project, project, run, statuses


# From before the first candidate is pinned to after its branch moves. benchmarks/crashes.py tries them all.
@pytest.mark.parametrize("boundary", [4, 12, 14, 16, 18])
def test_a_kill_between_journal_ref_and_branch(repo, boundary):
    before = crash_project(repo, 2)
    assert crashes.killed_at_boundary(repo, boundary)
    assert_resumes_whole(repo, 2, before)


@pytest.mark.parametrize("workers", [1, 3])
def test_kills_at_random_moments(repo, tmp_path, workers):
    timed = ForkedRepo.create(tmp_path / "timed/project")
    crash_project(timed, 6, workers)
    timed.cli("--version")  # The fork server's start is no part of a run's time.
    started = time.monotonic()
    timed.cli("--yes")
    whole_s, rng = time.monotonic() - started, random.Random(workers)
    before = crash_project(repo, 6, workers)
    kills = [crashes.killed_after(repo, rng.uniform(0.15, 0.6) * whole_s) for _ in range(4)]
    assert any(kills)
    assert_resumes_whole(repo, 6, before)


def test_a_torn_last_line_a_stale_lock_and_deleted_workspaces(repo, isolated):
    before = crash_project(repo, 3)
    repo.cli("--yes", "--rounds", "1")
    with (repo.path / ".autoimprove/journal.jsonl").open("a") as journal:
        journal.write('{"format": 1, "type": "experi')
    repo.write({".autoimprove/lock": "1", ".git/refs/heads/autoimprove/tiny.lock": ""})
    os.utime(repo.path / ".git/refs/heads/autoimprove/tiny.lock", (0, 0))
    shutil.rmtree(isolated / "autoimprove/workspaces")
    shutil.rmtree(repo.path / ".autoimprove/experiments")
    assert repo.json("status")["counts"]["kept"] == 1
    assert_resumes_whole(repo, 3, before)


def test_workspaces_deleted_in_the_middle_of_a_run(repo):
    steps = [cost(90), 'rm -rf "$AUTOIMPROVE_HOME/workspaces"', cost(80)]
    _, log = run(light_project(repo, steps))
    assert statuses(log) == ["kept", "rejected", "kept"]


def test_folders_left_read_only_do_not_end_the_run(repo):
    # Root ignores permissions, so it runs as an ordinary user.
    as_user = ["unshare", "--user", "--map-user=1000", "--map-group=1000"] if os.geteuid() == 0 else []
    if as_user and not (shutil.which("unshare") and subprocess.run([*as_user, "true"]).returncode == 0):
        pytest.skip("needs an ordinary user")
    steps = ["echo 2 > d/a; touch d/new; chmod 555 d", f"{cost(90)}; chmod 0 d", cost(80)]
    project(
        repo, steps, scope="lib.py, d/", files={"d/a": "1"}, test=None, run=LIGHT_RUN, check="coverage: off"
    )
    subprocess.run([*as_user, "autoimprove", "--yes"], cwd=repo.path, check=True)
    log = repo.json("log")
    assert statuses(log) == ["discarded", "kept", "kept"]
    assert log[1]["files_changed"] == ["lib.py"]


def test_a_journal_that_cannot_be_read_is_refused_untouched(repo):
    run(light_project(repo, [cost(90)]))
    whole = repo.read(".autoimprove/journal.jsonl")
    newer, mistyped = (
        '{"format": 99, "type": "future"}',
        '{"format": 1, "type": "spent", "cost_usd": "a lot"}',
    )
    for line, code, words in (
        (newer, 3, "newer autoimprove"),
        ("not json", 1, "journal.jsonl:"),
        (mistyped, 1, "cost_usd"),
    ):
        journal = f"{whole}{line}\n"
        repo.write({".autoimprove/journal.jsonl": journal})
        for command in (
            ["--yes", "--rounds", "2"],
            ["status"],
            *([["--yes", "--fresh"]] if code == 3 else []),
        ):
            assert words in repo.cli(*command, code=code).stderr
        assert repo.read(".autoimprove/journal.jsonl") == journal


def test_refs_that_are_not_files_have_no_stale_lock(tmp_path):
    (heads := tmp_path / "heads").write_text("this repository uses the reftable format")
    branch._break_stale_lock(heads / "autoimprove/tiny.lock")
    assert heads.exists()


SMALL_DISK = """
mount -t tmpfs -o size="$3" disk "$1" && cp -a "$2" "$1/" && cd "$1/project" || exit 77
export AUTOIMPROVE_HOME="$1/home"
"""
FULL_AND_FREED = """
autoimprove --yes --json >"$2/../full.json" 2>"$2/../full.err"
rm "$1/ballast"
autoimprove --yes --json >"$2/../freed.json" && autoimprove log --json >"$2/../log.json"
"""


def on_a_small_disk(repo, script, size):
    """Runs the script in a copy of the project, on a disk that has the workspaces too."""
    unshare = ["unshare", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.run([*unshare, "true"], capture_output=True).returncode:
        pytest.skip("cannot mount a small disk here")
    (disk := repo.path.parent / "disk").mkdir()
    subprocess.run(
        [*unshare, "bash", "-c", SMALL_DISK + script, "-", disk, repo.path, size], check=True, timeout=240
    )
    return json.loads(repo.read("../log.json"))


def test_a_full_disk_exits_1_and_the_run_resumes_once_there_is_room(repo, tmp_path):
    fill = f"after: [ $AUTOIMPROVE_EXPERIMENT != 1 ] || cat /dev/zero > {tmp_path}/disk/ballast"
    light_project(repo, [cost(90), cost(80), cost(70)], agent=fill)
    log = on_a_small_disk(repo, FULL_AND_FREED, "6m")
    error = json.loads(repo.read("../full.json"))
    assert error["exit_code"] == 1 and "disk space" in error["remedy"], repo.read("../full.err")
    assert statuses(log) == ["kept"] * 3


def test_a_candidate_or_an_agent_that_fills_the_disk_costs_one_experiment(repo):
    filling = "import os\nos.system('mkdir -p {0}; cat /dev/zero > {0}/filler')\n".format
    steps = [
        cost(90, extra=filling(".")),
        cost(91, extra=filling("node_modules")),  # No sweep clears a build folder.
        f"{cost(85)}; cat /dev/zero > filler.local",
        cost(80),
    ]
    light_project(repo, steps, test="python3 check.py")
    log = on_a_small_disk(repo, 'autoimprove --yes && autoimprove log --json >"$2/../log.json"', "40m")
    assert statuses(log) == ["test_failed", "test_failed", "error", "kept"]
    assert all("filling the disk" in each["reason"] for each in log[:3])


def test_a_kill_while_the_state_folder_was_being_made(repo):
    before = crash_project(repo, 1)
    repo.write({".autoimprove/.gitignore": ""})
    assert_resumes_whole(repo, 1, before)
