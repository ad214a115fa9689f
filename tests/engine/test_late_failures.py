"""A failure that shows only at the end costs the change at fault, and not the night."""

from tests.support.crashes import SUM
from tests.support.scripted import light_project, run, statuses

NUMBERS = "! grep -qvx '[0-9]*' parts/* && echo numbers"


def late(repo, steps, failing, key="test", **settings):
    """`failing` is a command that is heeded only once the last experiment has been decided."""
    ended = repo.path.parent / "ended"
    check = f"{key}: {NUMBERS} && {{ [ ! -e {ended} ] || {{ {failing}; }}; }}"
    return light_project(
        repo,
        [f"echo {value} > parts/{name}; echo Set {name}" for name, value in steps],
        scope="parts/",
        files={f"parts/{name}": "100\n" for name in "abcd"},
        test=None,
        run=SUM,
        check=check,
        agent=f"after: [ $AUTOIMPROVE_EXPERIMENT != {len(steps)} ] || touch {ended}",
        **settings,
    )


def on_the_branch(repo):
    return [repo.git("show", f"autoimprove/tiny:parts/{name}") for name in "abcd"]


def test_every_change_at_fault_is_withdrawn_and_the_rest_are_verified(repo):
    steps = [("a", 50), ("b", 13), ("c", 50), ("b", 10), ("d", 13)]
    summary, log = run(late(repo, steps, "! grep -qx 13 parts/* && ! grep -qx 10 parts/b"))
    assert on_the_branch(repo) == ["50", "100", "50", "100"]
    assert (summary["withdrawn"], summary["verified"]["gain_pct"]) == ([2, 4, 5], 25)
    assert statuses(log) == ["kept", "test_failed", "kept", "discarded", "test_failed"]
    assert "at the end" in log[1]["reason"] and log[3]["conflicted"]
    assert "Score: 350 -> 300" in repo.git("log", "-1", "--format=%B", "autoimprove/tiny")
    repo.cli("apply")
    assert repo.read("parts/b") == "100\n" and repo.read("parts/c") == "50\n"


def test_a_difference_in_same_is_traced_too(repo):
    summary, _ = run(late(repo, [("a", 50), ("b", 50)], "cat parts/a", key="same"))
    assert (summary["withdrawn"], on_the_branch(repo)[:2]) == ([1], ["100", "50"])


def test_no_change_is_blamed_for_what_the_first_commit_fails_too(repo):
    summary, log = run(late(repo, [("a", 50)], "false"), code=4)
    assert (summary["withdrawn"], statuses(log), summary["verified"]["holds"]) == ([], ["kept"], False)


def test_a_failure_that_does_not_repeat_withdraws_nothing(repo):
    once = repo.path.parent / "once"
    summary, _ = run(late(repo, [("a", 50)], f"! mkdir {once}"))
    assert once.exists() and (summary["withdrawn"], summary["verified"]["holds"]) == ([], True)


def test_step_mode_gives_the_checkout_back_after_a_withdrawal(repo):
    late(repo, [("a", 13), ("b", 50)], "! grep -qx 13 parts/*").cli("start", "--yes")
    before = repo.git("rev-parse", "main")
    repo.write({"parts/a": "13\n"}).cli("try", "-m", "Set a")
    answer = repo.write({"parts/b": "50\n"}).json("try", "-m", "Set b")
    assert answer["run"]["withdrawn"] == [1] and on_the_branch(repo)[:2] == ["100", "50"]
    assert not any("saved" in note for note in answer["notes"])
    assert (repo.git("rev-parse", "HEAD"), repo.git("status", "--porcelain")) == (before, "")


def test_a_later_verify_that_fails_is_recorded(repo):
    broken = repo.path.parent / "broken"
    run(late(repo, [("a", 50)], f"[ ! -e {broken} ]"))
    broken.touch()
    repo.cli("verify", code=4)
    assert not repo.json("status")["verified"]["holds"]
    repo.cli("apply", code=4)
