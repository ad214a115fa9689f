"""`goal: pass` in improve.md."""

import autoimprove
from tests.extras.loops.support import FIX_BOTH, FIX_DOUBLE, FIX_SQUARE, GOOD, USELESS, broken_project
from tests.support.repo import wait_for
from tests.support.scripted import improve_md, statuses, write_agent


def project(repo, steps, *, stop="", files=None, **commands):
    fields = {"test": None, "run": "python3 check.py", "goal": "pass", "sandbox": "off", **commands}
    fields["allow"] = f"write {repo.path.parent}"
    repo.write({"improve.md": improve_md(write_agent(repo, steps), stop=stop, **fields)})
    return broken_project(repo, files)


def test_it_is_a_run_that_the_other_commands_can_read(repo, tmp_path):
    project(repo, [FIX_DOUBLE, FIX_SQUARE], sandbox="auto")
    summary = repo.json("--yes")
    assert (summary["goal"], summary["stop_reason"], summary["best_score"]) == ("pass", "target", None)
    assert repo.json("status") == summary == repo.json("run")
    assert statuses(repo.json("log")) == ["kept_equal", "kept"]
    assert "+    return x * x" in repo.cli("show", "2").stdout
    repo.cli("report", "--output", str(tmp_path / "report.md"))
    assert "Passed" in (tmp_path / "report.md").read_text()
    assert repo.json("verify")["holds"]
    assert not repo.json("verify", "HEAD", code=4)["holds"]
    repo.cli("apply")
    assert repo.read("lib.py") == GOOD


def test_exit_4_until_the_cap_is_raised(repo):
    project(repo, [FIX_DOUBLE, FIX_SQUARE], stop="rounds: 1")
    assert repo.json("--yes", code=4)["stop_reason"] == "rounds"
    repo.cli(code=4)
    repo.cli("apply", code=4)
    assert repo.json("--rounds", "2")["stop_reason"] == "target"


def test_with_no_stop_rule_there_is_still_a_cap(repo):
    project(repo, [])
    done = repo.cli("--yes", code=4)
    assert "at most 10 iterations, the default cap" in done.stdout
    assert len(repo.json("log")) == 10


def test_test_and_run_must_both_pass_and_share_what_they_build(repo):
    commands = {"test": "python3 check.py && touch built", "run": "test -f built && grep -q try lib.py"}
    project(repo, [FIX_BOTH, USELESS], **commands)
    repo.cli("--yes")
    assert statuses(repo.json("log")) == ["kept_equal", "kept"]


def test_passing_already_is_checked_again_after_a_commit(repo):
    project(repo, [FIX_BOTH], files={"lib.py": GOOD})
    assert sum(repo.json("--yes", "--detach")["counts"].values()) == 0
    repo.commit({"lib.py": "double = square = str\n"})
    assert repo.json("run")["counts"]["kept"] == 1


def test_detach_and_stop(repo, tmp_path):
    project(repo, [FIX_DOUBLE, f"touch {tmp_path}/waiting; sleep 60"])
    repo.cli("--yes", "--detach")
    try:
        wait_for((tmp_path / "waiting").exists)
    finally:
        summary = repo.json("stop", code=4)
    assert (summary["stop_reason"], summary["counts"]["kept_equal"]) == ("stopped", 1)


def test_step_mode_names_the_command_that_runs_it(repo):
    project(repo, [FIX_BOTH], files={"lib.py": GOOD}).git("mv", "improve.md", "green.md")
    repo.git("commit", "-qm", "Rename")
    command = repo.json("start", "green.md", code=2)["remedy"].rpartition(": autoimprove ")[2]
    assert repo.json(*command.split(), "--yes")["stop_reason"] == "target"


def test_a_loop_file_given_as_an_improve_md_names_its_command(repo):
    broken_project(repo, {"my loop.txt": "Goal: it works\n- **Between iterations run:** true\n"})
    for command in ([], ["start"]):
        assert "`autoimprove loop 'my loop.txt'`" in repo.cli(*command, "my loop.txt", code=2).stderr


def test_the_python_api(repo):
    class Mender(autoimprove.Provider):
        def propose(self, brief, workspace):
            (workspace.path / "lib.py").write_text(GOOD)
            return autoimprove.Proposal("Mend both")

    project(repo, [])
    summary = autoimprove.run(repo.path / "improve.md", provider=Mender(autoimprove.Agent()), yes=True)
    assert (summary["stop_reason"], summary["counts"]["kept"]) == ("target", 1)


def test_skipping_the_failing_test_is_no_pass(repo):
    suite = "import unittest, lib\nclass Double(unittest.TestCase):\n    def test_it(self): assert lib.double(3) == 6\n"
    skipping = "printf 'import unittest\\ndef double(x): raise unittest.SkipTest()\\n' > lib.py"
    steps = [skipping, FIX_BOTH]
    project(repo, steps, files={"test_lib.py": suite}, run=None, test="python3 -m unittest").cli("--yes")
    log = repo.json("log")
    assert statuses(log) == ["test_failed", "kept"] and "skips" in log[0]["reason"]
