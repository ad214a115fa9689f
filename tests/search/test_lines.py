"""Experiments that do not start from the best: follow-ups, lines, and the front."""

import random

import pytest

from autoimprove.journal.baseline import Baseline
from autoimprove.journal.experiment import Experiment
from autoimprove.journal.state import RunState
from autoimprove.search.branch import Branch
from tests.support.scripted import brief, cost, lib, light_project, run, statuses


def first_step(text):
    return f"""; echo '{{"follow_up": "{text}"}}' > "$AUTOIMPROVE_RESULT" """


def change(old, new):
    return f"grep -q 'COST = {old}$' lib.py && sed -i 's/COST = .*/COST = {new}/' lib.py; echo From {old}"


def test_a_follow_up_starts_from_a_worse_step_and_is_kept_as_one_commit(repo):
    steps = [cost(90), change(90, 120) + first_step("Now use the table"), change(120, 60), change(60, 50)]
    summary, experiments = run(light_project(repo, steps))
    assert statuses(experiments) == ["kept", "discarded", "kept", "kept"]
    assert [each["parent_id"] for each in experiments] == [0, 1, 2, 3] and "Now use the table" in brief(
        repo, 3
    )
    assert repo.git("log", "--format=%s", f"main..{summary['branch']}").split("\n") == [
        "From 60",
        "From 120",
        "Cost 90",
    ]
    assert "- From 90 (experiment 2)" in repo.git("log", "-1", experiments[2]["commit"])
    repo.cli("finalize")
    repo.cli("apply")
    assert repo.read("lib.py") == lib(50)


def test_three_follow_ups_in_a_row_at_most_and_none_after_a_failure(repo):
    steps = [cost(100 + n) + first_step("More") for n in range(1, 6)] + [
        cost(1, body="0") + first_step("More"),
        "true",
    ]
    light_project(repo, steps)
    repo.cli("run", "--yes", "--rounds", "2")
    assert [each["parent_id"] for each in run(repo)[1]] == [0, 1, 2, 3, 0, 5, 0]


def test_in_step_mode_a_first_step_stays_in_the_files(repo):
    light_project(repo, [], stop="rounds: 9").cli("start", "--yes")
    repo.write({"lib.py": lib(120)}).cli("try", "-m", "Prepare", "--follow-up", "Now use it")
    assert repo.read("lib.py") == lib(120) and "Now use it" in repo.cli("next").stdout
    assert repo.write({"lib.py": lib(130)}).json("try", "-m", "Use it")["parent_id"] == 1 and repo.read(
        "lib.py"
    ) == lib(100)


def test_on_a_stall_branch_crosses_a_valley_that_greedy_never_leaves(repo):
    walk = "n=$(cat n); echo $((n + 1)) > n; echo $AUTOIMPROVE_EXPERIMENT > salt; echo Step"
    files = {"n": "0\n", "salt": "0\n"}
    score = "n=$(cat n); echo SCORE: $(( n < 3 ? 100 + 5 * n : 90 ))"
    light_project(
        repo, [walk] * 12, scope="n, salt", files=files, test=None, run=score, agent="search: branch"
    )
    summary, experiments = run(repo)
    (winner,) = (each for each in experiments if each["status"] == "kept")
    assert (
        summary["best_score"] == 90
        and repo.git("rev-parse", f"{winner['commit']}^") == summary["base_commit"]
    )
    assert "These files are not the best" in brief(repo, winner["id"])
    assert 'id="tree"' in repo.cli("report", "-o", "-").stdout
    repo.commit({"improve.md": repo.read("improve.md").replace("search: branch", "")})
    assert repo.json("run", "--yes", "--fresh")["best_score"] == 100


def test_the_front_lists_the_trade_offs_and_any_member_can_be_taken(repo):
    steps = [
        cost(90, memory=9),
        cost(95, memory=4),
        cost(96, memory=5),
        cost(80, memory=20),
        cost(70, memory=1, body="0"),
    ]
    both = "sed -n 's/^COST =/SCORE:/p; s/^MEMORY = /METRIC memory=/p' lib.py"
    summary, _ = run(light_project(repo, steps, run=both, check="also: METRIC memory lower"))
    assert summary["front"] == [1, 2, 4] and "#2 Cost 95: score 95, METRIC memory 4" in brief(repo, 5)
    assert repo.json("verify", "2")["objectives"]["METRIC memory lower"]["gain_pct"] == 60
    assert "not kept" in repo.cli("apply", "--through", "3", code=2).stderr
    assert repo.json("apply", "--through", "2")["applied"] == [1, 2] and repo.read("lib.py") == lib(
        95, memory=4
    )


def test_tune_spreads_over_the_front(repo):
    files = {"lib.py": "X = 50  # tune: 0..100\n"}
    both = """awk '{ print "METRIC memory=" 101 - $3; print "SCORE: " $3 + 1 }' lib.py"""
    light_project(
        repo, [], files=files, test=None, run=both, check="also: METRIC memory lower", stop="rounds: 12"
    )
    summary, experiments = run(repo, "--provider", "tune")
    scores = [each["score"] for each in experiments if each["id"] in summary["front"]]
    assert min(scores) < 40 and max(scores) > 60


def test_each_goal_in_a_folder_has_a_run_of_its_own(repo):
    light_project(repo, [cost(90), cost(80)], stop="rounds: 1")
    repo.write(
        {"second.md": repo.read("improve.md").replace(": tiny", ": other").replace("rounds: 1", "rounds: 2")}
    )
    repo.commit()
    first, second = repo.json("run", "--yes"), repo.json("run", "second.md", "--yes")
    assert (first["best_score"], second["best_score"], second["branch"]) == (90, 80, "autoimprove/other")
    assert (
        repo.json("status")["name"] == "other" and "tiny (improve.md): finished" in repo.cli("status").stdout
    )
    assert len(repo.json("log", "--name", "tiny")) == 1 and len(repo.json("log", "--name", "second.md")) == 2
    assert "tiny (improve.md)" in repo.cli("status", "--name", "third", code=2).stderr
    repo.cli("apply", "--name", "tiny")
    assert repo.read("lib.py") == lib(90)
    repo.cli("start", "second.md", "--yes", "--rounds", "3")
    assert repo.write({"lib.py": lib(70)}).json("try", "-m", "More")["run"]["name"] == "other"


@pytest.mark.parametrize(("evidence", "patience"), [("worse", 8), ("unclear", 40)])
def test_verdicts_that_noise_left_unclear_put_off_the_first_line(evidence, patience):
    state, rng = RunState.measured(Baseline(score=100.0), "0"), random.Random(0)
    while not Branch().next(state, [], rng).own_line and (number := len(state.experiments) + 1) < 99:
        state.add(
            Experiment(
                number, "", "discarded", commit=str(number), parent="0", score=101.0, evidence=evidence
            )
        )
    assert len(state.experiments) in (patience, patience + 1)
