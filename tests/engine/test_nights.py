"""A run that goes on night after night, while the user's branch moves."""

import json

import pytest

from tests.support import crashes
from tests.support.forked import Terminal
from tests.support.scripted import brief, light_project, statuses

BRANCH = "autoimprove/tiny"
NAMES = "abcdefgh"


def sets(name, value):
    return f"echo {value} > parts/{name}; echo Set {name} to {value}"


def parts(repo, steps, rounds=2, run=crashes.SUM, **settings):
    """Eight files of 100 each, whose sum is the score."""
    files = {f"parts/{name}": "100\n" for name in NAMES} | {"check.sh": "! grep -qvx '[0-9]*' parts/*\n"}
    settings = {"stop": f"rounds: {rounds}", "test": "sh check.sh", **settings}
    return light_project(repo, steps, scope="parts/", files=files, run=run, **settings)


def night(repo, *flags, code=0):
    return repo.json("run", "--again", "--yes", *flags, code=code)


def offered(repo):
    """The titles on the run's branch that the user's lacks, oldest first."""
    return repo.git("log", "--reverse", "--format=%s", f"main..{BRANCH}").splitlines()


def commit_of(repo, experiment):
    return repo.json("show", str(experiment))["commit"]


def test_five_nights_on_a_moving_main(repo):
    steps = [
        *(sets("a", 90), sets("b", 80)),
        *(sets("c", 70), sets("d", 60)),
        *(sets("e", 50), sets("f", 40)),
        *(sets("b", 80), sets("g", 30)),
        *(sets("f", 20), sets("h", 110)),
    ]
    parts(repo, steps)

    def play(expected, before, after):
        summary = night(repo)
        assert offered(repo) == [f"Set {each}" for each in expected]
        assert summary["base_commit"] == repo.git("rev-parse", "main")
        assert (summary["verified"]["before"], summary["verified"]["after"]) == (before, after)
        assert repo.json("verify")["verified"] == summary["verified"]
        return summary

    play(["a to 90", "b to 80"], 800, 770)

    repo.commit({"notes": "Ours."})
    repo.git("merge", "-q", "--no-ff", "-m", "Merge", BRANCH)
    play(["c to 70", "d to 60"], 770, 700)

    # A squash under a message of their own, and then a regression.
    repo.git("merge", "-q", "--squash", BRANCH)
    repo.commit(message="Faster")
    repo.commit({"parts/h": "150\n"})
    play(["e to 50", "f to 40"], 750, 640)

    # A revert two nights after the merge, and an edit to the line that #6 changes.
    repo.git("revert", "--no-edit", commit_of(repo, 2))
    repo.commit({"parts/f": "95\n"})
    summary = play(["e to 50", "g to 30"], 765, 645)
    assert summary["withdrawn"] == [6]
    assert "revert" in brief(repo, 7) and "+40" in brief(repo, 7)

    repo.git("cherry-pick", commit_of(repo, 8))
    summary = play(["e to 50", "f to 20", "h to 110"], 695, 530)

    log = repo.json("log")
    assert [each["id"] for each in log] == list(range(1, 11))
    assert statuses(log) == [*["kept"] * 5, "discarded", "rejected", *["kept"] * 3]
    assert log[5]["conflicted"] and "the user reverted" in log[6]["reason"]
    assert (log[4]["baseline_score"], log[4]["score"]) == (695, 645)
    assert [
        [each[key] for key in ("baseline_score", "best_score", "kept", "merged", "reverted", "dropped")]
        for each in summary["nights"]
    ] == [
        [800, 770, [1, 2], [], [], []],
        [770, 700, [3, 4], [1, 2], [], []],
        [750, 640, [5, 6], [3, 4], [], []],
        [765, 645, [8], [], [2], [6]],
        [695, 530, [9, 10], [8], [], []],
    ]
    assert "earlier base" in repo.cli("verify", "1", code=2).stderr


def test_the_stop_rules_count_afresh_only_with_again(repo):
    parts(repo, [sets(name, 90) for name in NAMES], rounds=1)
    counts = [
        repo.json("run", "--yes", *flags)["counts"]["kept"]
        for flags in ([], [], ["--again"], ["--rounds", "2"], ["--rounds", "3"], ["--again", "--rounds", "2"])
    ]
    assert counts == [1, 1, 2, 2, 3, 5]
    assert "--fresh" in repo.cli("--again", "--fresh", code=2).stderr


def test_a_terminal_offers_another_night(repo):
    night(parts(repo, [sets("a", 90), sets("b", 90)], rounds=1))
    terminal = Terminal(repo)
    terminal.expect("another night")
    terminal.sendline("y")
    terminal.expect("Verified gain")
    assert terminal.wait() == 0 and offered(repo) == ["Set a to 90", "Set b to 90"]


def test_the_user_decides_whether_it_goes_on_from_head(repo):
    base = night(parts(repo, [sets(name, 90) for name in NAMES], rounds=1))["base_commit"]
    repo.commit({"improve.md": repo.read("improve.md").replace("rounds: 1", "rounds: 2")})
    assert repo.json("--headless")["base_commit"] == base

    head = repo.commit({"notes": "Ours."})
    assert repo.json("--headless", "--rounds", "3", "--answer", "rebase=no")["base_commit"] == base
    summary = repo.write({"parts/h": "1\n"}).json("--headless", "--rounds", "4")
    assert (summary["base_commit"], summary["counts"]["kept"], summary["best_score"]) == (head, 4, 760)


def test_a_merge_and_its_revert_between_two_nights(repo):
    night(parts(repo, [sets("a", 90), sets("a", 90)], rounds=1))
    repo.git("merge", "-q", "--ff-only", BRANCH)
    repo.git("revert", "--no-edit", "HEAD")
    assert night(repo)["nights"][-1]["reverted"] == [1]
    assert statuses(repo.json("log")) == ["kept", "rejected"] and offered(repo) == []


def test_a_replayed_change_is_judged_by_todays_tests_and_a_broken_head_changes_nothing(repo):
    first = night(parts(repo, [sets("a", 90), sets("b", 80), "true", "true"]))
    repo.commit({"check.sh": "exit 1\n"})
    repo.json("--again", "--headless", code=3)
    assert repo.json("status") == first

    repo.commit({"check.sh": "! grep -qx 90 parts/a\n"})
    summary = night(repo)
    assert (summary["withdrawn"], summary["best_score"], offered(repo)) == ([1], 780, ["Set b to 80"])
    assert statuses(repo.json("log"))[:2] == ["test_failed", "kept"]


def test_it_goes_on_in_a_clone_that_has_only_the_journal_and_the_refs(repo, tmp_path):
    night(parts(repo, [sets("a", 90), sets("b", 80)], rounds=1))
    repo.commit({"notes": "Ours."})
    repo.git("clone", "-q", "--single-branch", "--no-local", ".", "../clone")
    clone = type(repo)(tmp_path / "clone")
    clone.git("fetch", "-q", "origin", "refs/autoimprove/*:refs/autoimprove/*")
    clone.write({".autoimprove/journal.jsonl": repo.read(".autoimprove/journal.jsonl")})
    assert night(clone)["best_score"] == 770 and offered(clone) == ["Set a to 90", "Set b to 80"]


def test_step_mode_goes_on_from_head_too(repo):
    night(parts(repo, [sets("a", 90)], rounds=1))
    head = repo.commit({"parts/b": "50\n"})
    assert repo.json("start", "--yes", "--rounds", "3")["base_commit"] == head
    assert [repo.read(f"parts/{name}") for name in "ab"] == ["90\n", "50\n"]
    assert repo.json("stop")["verified"]["after"] == 740


# benchmarks/crashes.py tries every one.
@pytest.mark.parametrize("boundary", [4, 14])
def test_a_kill_while_going_on_from_head(repo, boundary):
    before = crashes.second_night(repo)
    assert crashes.killed_at_boundary(repo, boundary, "--again")
    crashes.assert_second_night_whole(repo, before)


def test_notify_may_merge_the_result(repo):
    night(parts(repo, [sets("a", 90)], stop="rounds: 1\nnotify: autoimprove apply"))
    assert repo.read("parts/a") == "90\n"


def test_notify_hears_of_every_end(repo):
    heard = repo.path.parent / "heard"
    steps = [sets("a", 90), f"kill -TERM $(cat {repo.path}/.autoimprove/lock); sleep 600"]
    parts(repo, steps, stop=f"rounds: 1\nnotify: cat >> {heard}")
    summary = night(repo)
    repo.cli("--yes")
    repo.cli("--again", "--headless", code=130)
    stopped = repo.json("stop")
    repo.commit({"check.sh": "exit 1\n"})
    repo.cli("--again", "--headless", code=3)
    finished, interrupted, after_stop, not_ready = map(json.loads, heard.read_text().splitlines())
    assert (finished, after_stop) == (summary, stopped)
    assert (interrupted["state"], interrupted["error"]) == ("interrupted", "Interrupted.")
    assert not_ready["state"] == "interrupted" and "test" in not_ready["error"]

    heard.unlink()
    repo.commit({"improve.md": repo.read("improve.md").replace("notify: cat", "notify: true; cat")})
    repo.cli("--again", "--headless", code=3)
    assert not heard.exists()


@pytest.mark.parametrize(
    "run",
    [
        "echo SCORE: $(( $(cat parts/* | tr '\\n' +) RANDOM % 9 ))",
        'for each in parts/*; do read value < $each; printf "CASE ${each#*/}%s=$value\\n" {1..12}; done',
    ],
    ids=["noisy", "cases"],
)
def test_other_kinds_of_score_are_replayed_and_a_rename_is_followed(repo, run):
    night(parts(repo, [sets("a", 10), sets("b", 10), sets("c", 10)], run=run))
    repo.git("mv", "parts/b", "parts/z")
    repo.commit({"parts/h": "200\n"})
    summary = night(repo, "--rounds", "1")
    assert [repo.git("show", f"{BRANCH}:parts/{name}") for name in "azc"] == ["10"] * 3
    assert summary["withdrawn"] == [] and summary["verified"]["gain_pct"] == pytest.approx(30, abs=1.5)
