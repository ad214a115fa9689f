"""`autoimprove check`, and the function behind it."""

from autoimprove.readiness.answers import Answers
from autoimprove.readiness.check import check
from autoimprove.system import machine
from autoimprove.system.project import Project
from tests.readiness.support import BASE, kinds, readiness, spec_of
from tests.support.scripted import CHECK, cost, light_project, project


def test_it_proves_a_project_and_leaves_nothing_behind(repo):
    before = project(repo, ["true"]).fingerprint()
    (unconfirmed,) = repo.json("check", code=3)["problems"]
    assert "python3 bench.py" in unconfirmed["text"] and "--yes" in unconfirmed["remedy"]
    found = repo.json("check", "--yes")
    assert (found["ready"], found["problems"]) == (True, []) and found["experiments_per_hour"] > 0
    assert repo.fingerprint() == before and repo.git("branch") == "* main"
    assert not (repo.path / ".autoimprove").exists() and not list(Project(repo.path).area.glob("*"))


def test_it_lists_every_problem_that_it_can_find(repo):
    light_project(repo, ["true"], run="echo hello", test="false", agent="review: no-such-provider")
    repo.write({"notes.txt": ""})
    found = repo.json("check", "--yes", code=3)
    assert [each["step"] for each in found["problems"]] == ["Agent", "Git", "Eval", "Tests"]
    assert not found["ready"] and all(set(each) == {"step", "text", "remedy"} for each in found["problems"])


def test_a_missing_or_faulty_file_is_a_problem_too(repo):
    repo.commit({"a": ""})
    assert "autoimprove init" in repo.cli("check", "--yes", code=3).stdout
    repo.write({"improve.md": "## Change\nscope: a\n\n## Check\nrun: true\ngoal: sideways\n"})
    assert "improve.md:6" in repo.json("check", code=3)["problems"][0]["text"]


def test_a_missing_answer_is_a_problem_and_nothing_runs(repo):
    repo.commit(BASE)
    for scope, kind in (("lib.py", "confirm"), ("the doubling code", "phrases")):
        assert kinds(check(Project(repo.path), spec_of(scope=scope), Answers())) == [kind]
    assert not Project(repo.path).area.exists()


def test_the_released_postgresql_recipe_is_stopped_before_it_runs(repo):
    found = readiness(repo, {}, run='psql "$TEST_DATABASE_URL" -c "SET TRANSACTION READ ONLY" -f q.sql')
    assert kinds(found.found) == ["retired"] and "init --type sql" in found.found[0].remedy


def test_the_suite_runs_once_and_not_again_for_a_setting_that_it_does_not_depend_on(repo, tmp_path):
    log, memory = tmp_path / "suites", {}
    off = "sandbox: off"
    files = {"check.py": f"{CHECK}open('{log}', 'a').write('x')\n"}
    first = readiness(repo, files, check=off, options={"memory": memory})
    assert first.measure().baseline.score == 100 and log.read_text() == "x"
    again = readiness(
        repo, check=f"{off}\ncache: a.local\nguard: METRIC memory < 50", options={"memory": memory}
    )
    assert again.tried.subject.config.cache == ("a.local",) and log.read_text() == "x"
    readiness(repo, check=off, test="python3 -S ./check.py", options={"memory": memory})
    assert log.read_text() == "xx"


def test_a_new_guard_only_has_the_baseline_measured_again(repo):
    run = "sed -n 's/^COST =/SCORE:/p; s/^MEMORY = /METRIC memory=/p' lib.py"
    light_project(repo, [cost(90), cost(80, memory=99)], run=run, stop="rounds: 1").cli("--yes")
    repo.write(
        {"improve.md": repo.read("improve.md").replace("goal:", "guard: METRIC memory <= baseline\ngoal:")}
    )
    said = repo.cli("--headless", "--rounds", "2").stdout
    assert "✓ Baseline" in said and "✓ Eval" not in said
    assert repo.json("log")[1]["status"] == "guard_failed"


def test_no_command_runs_while_another_run_has_the_machine(repo, tmp_path):
    lock = machine.home() / "measuring.lock"
    free = f"flock --shared --nonblock {lock} touch {tmp_path}/overlapped"
    commands = {
        name: f"{free}; python3 -S {script}" for name, script in (("test", "check.py"), ("run", "bench.py"))
    }
    assert readiness(repo, {"a.local": ""}, check="sandbox: off", **commands).found == []
    assert lock.exists() and not (tmp_path / "overlapped").exists()
