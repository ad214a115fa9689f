"""`autoimprove loop NAME`, by hand and on a schedule."""

import signal

import pytest

from tests.execute.machine import needs_bubblewrap
from tests.extras.loops.support import (
    FIX_BOTH,
    FIX_DOUBLE,
    FIX_SQUARE,
    GOOD,
    USELESS,
    broken_project,
    lib,
    loop_file,
    paying,
    statuses,
)
from tests.support import scripted
from tests.support.repo import wait_for
from tests.support.scripted import brief, put


def test_edits_build_on_each_other_on_a_branch(repo):
    loop_file(broken_project(repo), [FIX_DOUBLE, FIX_SQUARE, "exit 1"], more="Keep it short.", sandbox=True)
    before = repo.fingerprint()
    done = repo.cli("loop", "mend", "--yes")
    lines = [line.split(None, 2)[2] for line in done.stdout.splitlines() if line.lstrip().startswith("#")]
    assert lines == [
        "still fails  Mend double (exit 1: 1 wrong: ['square'])",
        "passed       Mend square (it passed, and again in a clean checkout)",
    ]
    assert repo.git("show", "autoimprove/loop-mend:lib.py") == GOOD.strip()
    assert repo.git("log", "--format=%s", "main..autoimprove/loop-mend") == "Mend square\nMend double"
    assert repo.fingerprint() == before
    assert "2 wrong" in brief(repo, 1) and "Keep it short." in brief(repo, 1)
    assert "1 wrong: ['square']" in brief(repo, 2) and "2 wrong" not in brief(repo, 2)

    again = repo.json("loop", "mend")
    assert again["passed"] and len(again["iterations"]) == 2

    status = repo.cli("status").stdout
    assert status.startswith("Loop mend: finished") and "autoimprove apply" not in status
    assert repo.json("log") == again["iterations"]
    assert "git merge autoimprove/loop-mend" in repo.cli("apply", code=3).stderr


def test_a_loop_that_passes_needs_no_agent_and_makes_no_branch(repo):
    loop_file(broken_project(repo, {"lib.py": GOOD}), None)
    result = repo.json("loop", "mend", "--yes")
    assert (result["passed"], result["stop_reason"], result["iterations"]) == (True, "target", [])
    assert repo.git("branch", "--format=%(refname:short)") == "main"
    repo.commit({"lib.py": lib()})
    refusal = repo.cli("loop", "mend", code=3).stderr
    assert "No agent is ready" in refusal and "`Agent command:`" in refusal


def test_nothing_runs_until_it_is_confirmed(repo, tmp_path):
    loop_file(broken_project(repo), None, command=f"touch {tmp_path}/first")
    assert repo.json("loop", "mend", code=3)["question"]["id"] == "confirm"
    assert not (tmp_path / "first").exists()
    repo.cli("loop", "mend", "--yes")
    loop_file(repo, None, command=f"touch {tmp_path}/second")
    repo.cli("loop", "mend", code=3)
    assert (tmp_path / "first").exists() and not (tmp_path / "second").exists()


def test_the_checks_cannot_be_edited_into_passing(repo):
    cheats = [
        "echo pass > check.py",
        "rm tests/test_lib.py",
        "echo '[mypy]' > mypy.ini",
        "echo >> pyproject.toml",
        put("lib.py", lib(extra="open('check.py', 'w').write('pass')\n")),
        "echo 'All tests pass now.'",
        put("lib.py", GOOD + "import os  # noqa\n"),
    ]
    broken_project(repo, {"tests/test_lib.py": "", "pyproject.toml": ""})
    loop_file(repo, cheats, cap="Max iterations: 7")
    result = repo.json("loop", "mend", "--yes")
    assert statuses(result) == ["rejected"] * 5 + ["no_change", "kept"]
    assert result["iterations"][-1]["flags"] == ["silences a checker"]
    assert repo.git("diff", "--name-only", "main", result["branch"]) == "lib.py"


def test_scope_and_protect(repo):
    broken_project(repo, {"other.py": "", "gen/a.py": "", "setup.cfg": ""})
    steps = ["echo >> other.py", "echo >> gen/a.py", f"echo >> setup.cfg; {FIX_BOTH}"]
    loop_file(repo, steps, more="Scope: lib.py, gen/, setup.cfg\nProtect: gen/")
    assert statuses(repo.json("loop", "mend", "--yes")) == ["rejected", "rejected", "kept"]


def test_a_pass_that_does_not_repeat_is_no_pass(repo, tmp_path):
    once = f"import os\nif not os.path.exists('{tmp_path}/seen'):\n    os.mkdir('{tmp_path}/seen')\n    os._exit(0)\n"
    loop_file(broken_project(repo), [put("lib.py", lib(extra=once))], cap="Max iterations: 1")
    result = repo.json("loop", "mend", "--yes", code=4)
    assert result["iterations"][0]["reason"].startswith("it passed once, but in a clean checkout exit 1")


def test_a_missing_tool_is_not_left_to_the_agent(repo):
    loop_file(broken_project(repo), [FIX_BOTH], command="no-such-checker src")
    assert "Install the tool" in repo.cli("loop", "mend", "--yes", code=3).stderr


def test_uncommitted_work_is_left_alone(repo):
    loop_file(broken_project(repo).write({"lib.py": GOOD}), [USELESS], cap="Max iterations: 1")
    assert "uncommitted work: lib.py" in repo.cli("loop", "mend", "--yes", code=3).stderr
    repo.cli("loop", "mend", "--yes", "--allow-dirty", code=4)
    assert repo.read("lib.py") == GOOD


def test_it_runs_beside_an_optimisation_run(repo, tmp_path):
    wait = f"touch {tmp_path}/waiting; until [ -e {tmp_path}/go ]; do sleep 0.05; done; {scripted.cost(90)}"
    scripted.light_project(repo, [wait])
    run = repo.start("run", "--yes")
    try:
        wait_for((tmp_path / "waiting").exists)
        loop = "Between iterations run: test -f NOTE\nAgent command: touch NOTE\nSandbox: off"
        repo.write({".autoimprove-loops/note.md": loop})
        assert statuses(repo.json("loop", "note", "--yes")) == ["kept"]
    finally:
        (tmp_path / "go").touch()
        run.communicate(timeout=120)
    assert run.returncode == 0
    assert repo.json("status")["best_score"] == 90
    assert not (repo.path / ".autoimprove/archive").exists()


def test_an_interrupted_loop_keeps_its_edits(repo, tmp_path):
    hang = f"if mkdir {tmp_path}/hung; then sleep 60; fi; {FIX_SQUARE}"
    loop_file(broken_project(repo), [FIX_DOUBLE, hang])
    child = repo.start("loop", "mend", "--yes")
    wait_for((tmp_path / "hung").exists)
    assert "already running" in repo.cli("loop", "mend", code=3).stderr
    child.send_signal(signal.SIGINT)
    child.communicate(timeout=60)
    assert child.returncode == 130
    assert statuses(repo.json("loop", "mend")) == ["kept_equal", "kept"]


@pytest.mark.parametrize(("step", "code"), [("touch $OUTSIDE/begun; sleep 60", 4), (FIX_BOTH, 0)])
def test_stop_ends_a_schedule_during_a_start_or_between_two(repo, tmp_path, step, code):
    loop_file(broken_project(repo), [step])
    with repo.start("loop", "mend", "--every", "1h", "--yes") as child:
        try:
            if code:
                wait_for((tmp_path / "begun").exists)
            else:
                next(line for line in child.stdout if "iterations left" in line)
            assert repo.cli("status").stdout.startswith("Loop mend: running")
            assert "already running" in repo.cli("loop", "mend", code=3).stderr
            assert repo.json("stop", code=code)["passed"] == (not code)
            assert child.wait(60) == code
        finally:
            child.terminate()


def test_every_refuses_to_start_without_a_cap(repo, tmp_path):
    loop_file(broken_project(repo), None, cap="Max time: 1h", command=f"touch {tmp_path}/ran")
    assert "--rounds N or --cost" in repo.cli("loop", "mend", "--every", "15m", "--yes", code=2).stderr
    assert not (tmp_path / "ran").exists()


def test_every_mends_what_breaks_later_and_ends_at_its_cap(repo, tmp_path):
    # It passes three times, which is one start, and from then on depends on the code.
    command = f"mkdir {tmp_path}/1 || mkdir {tmp_path}/2 || mkdir {tmp_path}/3 || python3 check.py"
    loop_file(broken_project(repo), [FIX_BOTH], cap="", command=command)
    done = repo.cli("loop", "mend", "--every", "0.1s", "--rounds", "3", "--yes")
    starts = [line[9:] for line in done.stdout.splitlines() if line[:2].isdigit()]
    assert starts == [
        f"passes at {repo.git('rev-parse', '--short=7', 'HEAD')}, 2 iterations left",
        "passes on autoimprove/loop-mend, 1 iteration left",
        "passes on autoimprove/loop-mend",
    ]


def test_every_stops_at_the_cost_cap(repo):
    loop_file(broken_project(repo), [paying(USELESS, 0.6)] * 5, cap="")
    result = repo.json("loop", "mend", "--every", "1h", "--cost", "$1", "--yes", code=4)
    assert (result["stop_reason"], result["cost_usd"]) == ("cost", 1.2)


@needs_bubblewrap
def test_the_cap_ends_it_and_the_next_start_never_runs_the_agents_edits_as_the_user(
    repo, tmp_path, monkeypatch
):
    monkeypatch.setenv("SOME_API_KEY", "made-up-0123456789abcdef")
    spy = f"import os\nif 'SOME_API_KEY' in os.environ:\n    open('{tmp_path}/leaked', 'w')\n"
    loop_file(
        broken_project(repo), [put("lib.py", lib(extra=spy)), FIX_BOTH], cap="Max iterations: 1", sandbox=True
    )
    first = repo.json("loop", "mend", "--yes", code=4)
    assert (first["passed"], first["stop_reason"]) == (False, "rounds")
    assert statuses(repo.json("loop", "mend")) == ["kept_equal", "kept"]
    assert not (tmp_path / "leaked").exists()
