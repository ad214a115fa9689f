import pytest

from autoimprove.execute import executors
from tests.objectives.support import NO_EXTRAS, plain
from tests.support.repo import wait_for
from tests.support.scripted import brief, cost, light_project, project, run, statuses

SECRET = "the-hidden-answer"
FILES = {
    "held/cases.txt": SECRET,
    "held/score.py": "import lib\nprint(open('held/cases.txt').read())\n"
    "print('SCORE:', getattr(lib, 'REAL', lib.COST))\n",
}
HOLDOUT = "holdout: PYTHONPATH=. python3 -S held/score.py\nholdout-files: held/\n"


def test_an_overfitted_gain_exits_4_and_names_the_last_keep_that_holds(repo):
    steps = [cost(90), cost(80), cost(10, extra="REAL = 120\n")]
    light_project(repo, steps, files=FILES, check=HOLDOUT, test=None)
    summary, log = run(repo, code=4)
    assert statuses(log) == ["kept"] * 3
    assert summary["verified"]["holds"] and not summary["holdout"]["holds"]
    assert (summary["holdout"]["gain_pct"], summary["last_holding"]) == (pytest.approx(-20), 2)
    assert repo.git("show", "autoimprove/tiny:held/cases.txt") == SECRET
    assert repo.json("verify", code=4)["holds"] is False
    assert repo.json("verify", log[1]["commit"])["holdout"]["gain_pct"] == pytest.approx(20)


@pytest.mark.parametrize("mode", ["auto", "off"])
def test_neither_agent_nor_candidate_can_read_the_holdout(repo, mode):
    search = "cat held/*; git log -p --all; git cat-file --batch-all-objects --batch; grep -r hidden ."
    if mode == "auto" and executors.available():
        search += f"; cat {repo.path}/held/*; git -C {repo.path} show HEAD:held/cases.txt"
        search += "; grep -r hidden $AUTOIMPROVE_HOME"
    snoop = f"import os\nos.system({f'({search}) >> {repo.path.parent}/found 2>&1'!r})\nraise SystemExit(1)\n"
    steps = [cost(90), f"({search}) >> $OUTSIDE/found 2>&1; {cost(80, extra=snoop)}", "true"]
    plain(repo, steps, files=FILES, check=HOLDOUT, sandbox=mode, test=None, run="python3 -S bench.py")
    summary, _ = run(repo)
    found = (repo.path.parent / "found").read_bytes()
    assert found.count(b"def double") >= 2, "git works for both of them"
    assert SECRET.encode() not in found
    assert SECRET not in brief(repo, 3) + repo.read(".autoimprove/journal.jsonl")
    assert summary["holdout"]["holds"]
    if mode == "off":
        repo.git("gc", "--quiet", "--prune=now")  # This takes the trees that the workspaces hold.
        assert len(run(repo, "--rounds", "4")[1]) == 4


def test_an_ignored_holdout_inside_a_linked_folder_stays_hidden_and_can_be_the_headline(repo):
    files = {"data.local/train": "1", "data.local/test": "7"}
    holdout = "cat data.local/test >&2 && awk '/^COST/ {print 90 + $3 / 10}' lib.py"
    check = f"link: data.local\nholdout-files: data.local/test\nholdout: {holdout}"
    steps = [f"ls data.local > $OUTSIDE/seen; {cost(50)}"]
    summary, _ = run(
        project(repo, steps, files=files, check=check, test=None, run="python3 -S bench.py", **NO_EXTRAS)
    )
    assert repo.read("../seen").split() == ["train"] and summary["holdout"]["holds"]
    # It shows a tenth of the gain.
    assert [each["kind"] for each in summary["caveats"]] == ["holdout_gap"] and summary[
        "headline"
    ] == "holdout"


def test_verify_refuses_a_commit_that_edits_the_scorer_and_works_with_no_run(repo):
    plain(repo, [], test=None, run="python3 -S bench.py")
    repo.git("switch", "-qc", "honest")
    repo.commit({"lib.py": repo.read("lib.py").replace("100", "75")})
    repo.git("switch", "-qc", "forged")
    repo.commit({"bench.py": "print('SCORE: 1')"})
    repo.git("switch", "-q", "main")
    repo.write({"improve.md": repo.read("improve.md").replace("rounds: 0", "")})
    assert repo.json("verify", "honest", "--yes")["verified"]["gain_pct"] == pytest.approx(25)
    assert "bench.py" in repo.json("verify", "forged", code=4)["verified"]["note"]
    assert "not a commit" in repo.cli("verify", "nothing", code=2).stderr


def test_a_holdout_checkout_left_by_a_crash_is_gone_before_the_agent_starts(repo):
    flag = repo.path.parent / "in-holdout"
    hang = f"import os, time\nif os.path.exists('held') and not os.path.exists({str(flag)!r}):\n"
    hang += f"    open({str(flag)!r}, 'w')\n    time.sleep(600)\n"
    steps = [
        cost(90, extra=hang),
        "find $AUTOIMPROVE_HOME -name 'cases.txt' -o -name lib.py > $OUTSIDE/found",
    ]
    light_project(repo, steps, files=FILES, check=HOLDOUT, test=None, stop="rounds: 1")
    child = repo.start("--yes")
    wait_for(flag.exists)
    child.kill()
    child.communicate()
    run(repo, "--rounds", "2")
    assert "lib.py" in repo.read("../found") and "cases.txt" not in repo.read("../found")
