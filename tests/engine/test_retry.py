from tests.support.repo import wait_for
from tests.support.scripted import brief, light_project, run

SUM = "echo SCORE: $(( $(cat a) + $(cat b) ))"


def parts(repo, steps, **settings):
    return light_project(
        repo, steps, scope="a, b", files={"a": "50\n", "b": "50\n"}, test=None, run=SUM, **settings
    )


def test_small_gains_are_combined_on_a_finished_run_and_verified_again(repo):
    summary, _ = run(parts(repo, ["echo 47 > a", "echo 47 > b", "echo 60 > a"], check="min-gain: 5"))
    assert summary["counts"]["kept"] == 0 and "discarded (worse)" not in brief(repo, 3)
    assert repo.json("retry", "3", "--runs", "4")["evidence"] == "worse"
    joined = repo.json("retry", "1", "#2")
    assert (joined["status"], joined["score"], joined["retries"]) == ("kept", 94, [1, 2])
    assert joined["run"]["verified"]["gain_pct"] == 6 and joined["run"]["stop_reason"] == "rounds"
    assert "was kept" in repo.cli("retry", "5", code=2).stderr
    assert "is in it already" in repo.cli("retry", "1", code=2).stderr
    assert len(repo.json("log")) == 5


def test_a_live_run_takes_a_retry_and_a_hint_while_its_agent_is_busy(repo):
    busy = 'touch "$OUTSIDE/busy"; until [ -e "$OUTSIDE/go" ]; do sleep 0.05; done'
    parts(repo, ["echo 47 > a", "echo 47 > b", busy, "", "echo 1 > a"], check="min-gain: 5", stop="rounds: 4")
    engine = repo.spawn("--yes")
    try:
        wait_for((repo.path.parent / "busy").exists)
        assert repo.json("retry", "1", "2")["status"] == "kept"
        repo.cli("hint", "Look at the inner loop")
        repo.write({"improve.md": repo.read("improve.md") + "Prefer small tables.\n"})
    finally:
        (repo.path.parent / "go").touch()
        engine.wait()
    assert "Look at the inner loop" in brief(repo, 5) and "Prefer small tables." in brief(repo, 5)
    assert repo.json("status")["best_score"] == 48  # The retry used up no round.


def test_in_step_mode_the_checkout_follows(repo):
    parts(repo, [], check="min-gain: 5", stop="rounds: 9").cli("start", "--yes")
    for name in "ab":
        repo.write({name: "47\n"}).cli("try", "-m", name)
    assert repo.json("retry", "1", "2")["status"] == "kept" and (repo.read("a"), repo.read("b")) == (
        "47\n",
        "47\n",
    )
    assert repo.git("status", "--porcelain") == ""
