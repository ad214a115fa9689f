import re

import pytest

from tests.support.repo import Repo
from tests.support.scripted import cost, light_project, project, run, statuses


def test_the_steps_come_in_order(repo):
    ticks = re.findall(r"^✓ (\S+)", project(repo, ["true"]).cli("--yes").stdout, re.M)
    steps = [name for name in ticks if name not in ("Agent", "Sandbox", "Access")]
    assert steps == ["improve.md", "Scope", "Eval", "Tests", "Git", "Backup", "Baseline"]


def test_nothing_runs_until_confirmed_and_a_change_lapses_it(repo):
    ran = repo.path.parent / "ran"
    light_project(repo, ["true"], check=f"setup: touch {ran}")
    assert repo.json(code=3)["question"]["id"] == "confirm"
    repo.cli("--answer", "confirm=no", code=3)
    assert not ran.exists()
    repo.cli("--yes")
    repo.cli("--headless", "--rounds", "2")
    repo.write({"improve.md": repo.read("improve.md").replace("test: ", f"test: touch {ran}2; ")})
    assert "(changed)" in repo.cli("--rounds", "3", code=3).output
    repo.cli("verify", code=3)
    assert not ran.with_name("ran2").exists()


@pytest.mark.parametrize("name", ["lib.py", "notes.txt"])
def test_uncommitted_work_stops_the_run_and_is_left_alone(repo, name):
    light_project(repo, [cost(90)])
    repo.write({name: repo.read("lib.py").replace("100", "50"), "program.md": "does not count"})
    before = repo.fingerprint()
    done = repo.cli("--yes", code=3)
    assert "✗ Git" in done.stdout and name in done.stderr and "program.md" not in done.stderr
    summary, _ = run(repo, "--allow-dirty")
    assert (summary["baseline_score"], repo.fingerprint()) == (100, before)


@pytest.mark.parametrize(
    ("settings", "cross", "words"),
    [
        ({"scope": "nowhere/"}, "Scope", "leaves no file"),
        ({"run": "echo hello"}, "Eval", "no score"),
        ({"run": "python3 missing.py"}, "Eval", "missing.py"),
        ({"test": "false | cat"}, "Tests", "status 1"),
        ({"check": "setup: exit 7"}, "Eval", "status 7"),
        ({"check": "holdout: false"}, "Baseline", "holdout"),
        (
            {"run": "sed -n 's/^COST =/SCORE:/p' lib.py; echo FAIL case 7; echo error_rate: 0.25"},
            "Baseline",
            "FAIL case 7",
        ),
    ],
)
def test_a_missing_piece_gets_a_cross_and_exit_3(repo, settings, cross, words):
    before = light_project(repo, ["true"], **settings).fingerprint()
    done = repo.cli("--yes", code=3)
    assert f"✗ {cross}" in done.stdout and words in done.stderr
    assert repo.fingerprint() == before


def test_what_only_deserves_a_warning(repo):
    bench = "sed -n 's/^COST =/SCORE:/p' lib.py; echo METRIC error_rate=0.1"
    light_project(repo, [cost(90)], run=bench, test=None, check="guard: METRIC absent < 3")
    output = repo.cli("--yes").output
    assert all(words in output for words in ("no `test`", "10.0% of the eval's cases", "matches nothing"))
    assert statuses(repo.json("log")) == ["kept"]


def test_outside_a_repository_and_with_no_commit(tmp_path, repo):
    assert "git init" in Repo(tmp_path).cli("--yes", code=3).stderr
    assert "no commit" in repo.cli("--yes", code=3).stderr


def test_with_no_usable_agent_the_choices_are_explained(repo):
    project(repo, ["true"]).commit({"improve.md": repo.read("improve.md").partition("## Agent")[0]})
    assert "tune" in repo.cli("--yes", code=3).stderr


def test_the_project_folder_is_improve_mds_when_the_scope_matches_only_there(repo):
    inner = Repo(repo.path / "inner")
    inner.path.mkdir()
    light_project(inner, [cost(90)])
    repo.commit({".gitignore": "brief-*\n"})
    assert repo.json("inner/improve.md", "--yes")["best_score"] == 90
    assert inner.json("status")["state"] == "finished"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["stauts"], "autoimprove status"),
        (["--budget", "soon"], "--budget"),
        (["other.md"], "no file other.md"),
    ],
)
def test_bad_usage_exits_2_with_a_remedy(repo, arguments, words):
    assert words in project(repo, ["true"]).cli(*arguments, code=2).stderr
