"""What a release stored opens whole, and goes on without being confirmed again."""

import json
from pathlib import Path

import pytest

import autoimprove
from autoimprove.journal.file import load_state
from autoimprove.system.store import Store
from tests.released.stored_runs import losses, read_whole, restore

RELEASES = sorted(Path(__file__).parents[1].glob("data/release-*"))
# The second release kept the first's version number. These are the kinds of run that it stored differently.
SECOND = Path(__file__).parents[1] / "journal/second-release/runs"
FORMAT_2 = Path(__file__).parents[1] / "journal/format-2/runs"
FOLDERS = [*(each / "runs" for each in RELEASES), SECOND, FORMAT_2]
ALL_RUNS = [run for runs in FOLDERS for run in sorted(runs.iterdir())]
from_both = pytest.mark.parametrize("runs", [RELEASES[0] / "runs", SECOND], ids=["first", "second"])


@pytest.fixture(params=RELEASES, ids=lambda release: release.name)
def runs(request):
    return request.param / "runs"


def as_read(folder):
    return json.loads((folder / "as-read.json").read_text())


def new_statuses(repo, folder):
    """Also checks that the earlier experiments read as they did."""
    earlier, log = as_read(folder)["log"], repo.json("log")
    assert losses(earlier, log[: len(earlier)]) == []
    return [each["status"] for each in log[len(earlier) :]]


def applied_size(repo):
    repo.cli("apply")
    return repo.read("size").split()[0]


@pytest.mark.parametrize("run", ALL_RUNS, ids=lambda run: f"{run.parts[-3]}/{run.name}")
def test_it_reads_whole(repo, run):
    restore(run, repo)
    before, released = repo.fingerprint(), as_read(run)
    # A gain on cases that the agent saw, with no holdout, is no longer called verified.
    meant = ["/status/unverified: was False, is True"] if run.name == "by-cases" else []
    assert released["log"] and losses(released, read_whole(repo)) == meant
    assert released["log"][-1]["title"] in repo.cli("log").stdout
    assert released["status"]["name"] in repo.cli("status").stdout
    if released["diffs"]:
        page = Path(repo.path, repo.json("report")["path"]).read_text()
        assert all(each["title"] in page for each in released["log"])
    assert repo.fingerprint() == before


def test_a_finished_run_goes_on(repo, runs):
    summary = restore(runs / "finished", repo).json("--headless", "--rounds", "9")
    assert new_statuses(repo, runs / "finished") == ["kept"]
    assert summary["cost_usd"] == as_read(runs / "finished")["status"]["cost_usd"] + 0.5
    assert 49 < summary["verified"]["gain_pct"] < 51 and summary["holdout"]["holds"]
    assert applied_size(repo) == "50"


def test_a_finished_run_verifies_and_splits(repo, runs):
    restore(runs / "finished", repo)
    assert 19 < repo.json("verify")["verified"]["gain_pct"] < 21
    (improvement,) = repo.json("finalize")["improvements"]
    assert repo.git("show", f"{improvement['branch']}:size") == "80"


@from_both
def test_a_killed_run_goes_on_through_the_python_api(repo, runs):
    summary = autoimprove.run(restore(runs / "killed", repo).path / "improve.md", rounds=4)
    assert new_statuses(repo, runs / "killed") == ["kept", "kept"]
    assert (summary["stop_reason"], summary["cost_usd"], summary["verified"]["holds"]) == ("rounds", 2, True)
    assert applied_size(repo) == "50"


@from_both
def test_an_open_step_run_goes_on_and_returns_the_users_work(repo, runs):
    restore(runs / "step-open", repo)
    given = json.dumps({"cwd": str(repo.path), "session_id": "one"})
    assert json.loads(repo.cli("hook", "stop", stdin=given).stdout)["decision"] == "block"
    assert "Write 150" in repo.json("next")["brief"]
    assert repo.json("try", "-m", "Write 50")["files_changed"] == ["size"]
    summary = repo.json("stop")
    assert (summary["verified"]["gain_pct"], summary["holdout"]["holds"]) == (50, True)
    assert new_statuses(repo, runs / "step-open") == ["kept"]
    assert repo.git("branch", "--show-current") == "main"
    assert [repo.read(name) for name in ("size", "notes", "untracked")] == ["100\n", "Mine.\n", "Mine too.\n"]


def test_an_uncollected_verdict_is_handed_over(repo, runs):
    verdict = restore(runs / "step-uncollected", repo).json("try")
    assert (verdict["id"], verdict["status"], verdict["pending"]) == (1, "kept", False)
    assert repo.json("stop")["verified"]["gain_pct"] == 50
    assert applied_size(repo) == "50"


def test_a_named_loop_goes_on(repo, runs):
    summary = restore(runs / "named-loop", repo).json("loop", "small", "--headless")
    assert summary["passed"] and new_statuses(repo, runs / "named-loop") == ["kept"]
    assert repo.git("show", f"{summary['branch']}~:size") == "90"


@pytest.mark.parametrize(
    ("name", "rounds", "label"),
    [("goal-pass", 2, None), ("judged", 3, "model_judged"), ("in-place", 3, "unverified")],
)
def test_other_kinds_of_run_go_on(repo, runs, name, rounds, label):
    summary = restore(runs / name, repo).json("--headless", "--rounds", str(rounds))
    assert new_statuses(repo, runs / name) == ["kept"]
    assert [key for key in ("model_judged", "unverified") if summary[key]] == ([label] if label else [])
    assert applied_size(repo) == "50"


def test_a_tuned_run_tries_only_the_settings_that_are_left(repo, runs):
    restore(runs / "tuned", repo).json("--headless", "--rounds", "4")
    assert len(new_statuses(repo, runs / "tuned")) == 2
    assert sorted(each["score"] for each in repo.json("log")) == [50, 51, 52, 53]
    assert applied_size(repo) == "50"


@pytest.mark.parametrize("run", [RELEASES[0] / "runs/in-place", FORMAT_2 / "two-nights"], ids=["1", "2"])
def test_every_epoch_of_a_run_in_place_is_still_known_to_be(repo, run):
    state = load_state(Store(restore(run, repo).path))
    assert {each.setup.config.workspace for each in (*state.earlier_epochs, state.epoch)} == {"in-place"}


def test_a_run_of_two_nights_goes_on(repo):
    summary = restore(FORMAT_2 / "two-nights", repo).json("--headless", "--again", "--rounds", "1")
    assert new_statuses(repo, FORMAT_2 / "two-nights") == ["kept"] and len(summary["nights"]) == 3
    assert applied_size(repo) == "50"


def test_a_run_by_cases_goes_on(repo):
    summary = restore(SECOND / "by-cases", repo).json("--headless", "--rounds", "3")
    assert new_statuses(repo, SECOND / "by-cases") == ["kept"] and summary["front"] == [3]
    assert len(repo.json("log")[2]["cases"]["fixed"]) == 10 and applied_size(repo) == "40"
