"""A resumed run judges by today's rules, and a night is not wasted."""

import pytest

import autoimprove
from tests.support.scripted import cost, light_project, run, statuses


def test_the_best_is_measured_again_before_anything_is_held_against_it(repo):
    (factor := repo.path.parent / "factor").write_text("1")
    light_project(
        repo,
        [cost(90), cost(95)],
        run=f"echo SCORE: $(( $(sed -n 's/^COST =//p' lib.py) / $(cat {factor}) ))",
    )
    run(repo, "--rounds", "1")
    factor.write_text("5")
    summary, experiments = run(repo)
    assert statuses(experiments) == ["kept", "discarded"] and summary["best_score"] == 18


def test_a_best_that_no_longer_passes_gives_way_to_the_last_that_does(repo):
    (rule := repo.path.parent / "least").write_text("0")
    light_project(
        repo,
        [cost(90), cost(50), cost(85)],
        test=f"[ $(sed -n 's/^COST =//p' lib.py) -ge $(cat {rule}) ]",
    )
    withdrawn = run(repo, "--rounds", "2")[0]["best_commit"]
    rule.write_text("60")
    assert "goes back to #1" in repo.cli("--yes").stdout
    assert statuses(repo.json("log")) == ["kept", "test_failed", "kept"]
    assert repo.git("for-each-ref", "--contains", withdrawn, "refs/autoimprove")


def test_files_that_were_refused_under_other_rules_are_judged_anew(repo):
    light_project(repo, [cost(90, memory=99)] * 2, run="python3 bench.py", check="guard: METRIC memory < 50")
    run(repo, "--rounds", "1")
    repo.write({"improve.md": repo.read("improve.md").replace("< 50", "< 500")})
    assert statuses(run(repo)[1]) == ["guard_failed", "kept"]


def test_an_agent_that_never_edits_ends_the_run(repo):
    summary, experiments = run(light_project(repo, [], stop="budget: 1h"))
    assert (summary["stop_reason"], len(experiments)) == ("stuck", 20) and "no new edit" in summary[
        "stop_detail"
    ]


def test_a_bad_reply_from_a_provider_is_an_error_and_the_run_stays_whole(repo):
    replies = {
        "NoneType": None,
        "not JSON": autoimprove.Proposal(data={"a": {1}}),
        "too large": autoimprove.Proposal(data={"a": "x" * 2**20}),
    }

    class Own(autoimprove.Provider):
        def propose(self, brief, workspace):
            return list(replies.values())[workspace.experiment - 1]

    file = light_project(repo, ["true"] * 3).path / "improve.md"
    assert autoimprove.run(file, provider=Own(autoimprove.Agent()), yes=True)["counts"]["error"] == 3
    for why, each in zip(replies, repo.json("log"), strict=True):
        assert why in each["reason"]
    with pytest.raises(autoimprove.AutoimproveError, match="rounds cannot be 0"):
        autoimprove.run(file, rounds=0)


def test_a_score_that_jumps_in_the_middle_of_a_run_is_calibrated_again(repo):
    (factor := repo.path.parent / "factor").write_text("1")
    score = f"echo SCORE: $(( $(sed -n 's/^COST =//p' lib.py) / $(cat {factor}) ))"
    light_project(repo, [cost(90), f"{cost(95)}; echo 5 > {factor}", cost(80)], run=score, test=None)
    assert "measured again" in repo.cli("--yes").stdout
    summary, log = repo.json("status"), repo.json("log")
    assert [(each["status"], each["baseline_score"], each["score"]) for each in log[1:]] == [
        ("discarded", 18, 19),
        ("kept", 18, 16),
    ]
    assert (summary["baseline_score"], summary["verified"]["gain_pct"]) == (20, 20)
