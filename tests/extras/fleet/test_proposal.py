import subprocess

import pytest

from autoimprove.errors import NotReady
from autoimprove.extras.fleet.config import Entry
from autoimprove.extras.fleet.proposal import propose
from autoimprove.spec.parser import load_spec, parse_spec
from autoimprove.spec.writer import with_field
from tests.support import scripted

CODE = {"lib.py": "PAUSE = 0.2\n", "bench.py": "import lib, time\ntime.sleep(lib.PAUSE)\n"}


def proposed(repo, *benchmarks):
    return parse_spec(propose(Entry("name", repo.path, 1, benchmarks)))


def test_benchmarks_are_the_test_and_their_time_the_score(repo):
    repo.commit(CODE)
    spec = proposed(repo, "python3 bench.py", "true")
    assert spec.change.scope == ("lib.py",)
    assert spec.check.test == spec.check.run == "python3 bench.py && true"
    assert (spec.check.score, spec.check.goal, spec.stop.budget_s) == ("wall-time", "lower", None)


@pytest.mark.parametrize(
    ("benchmarks", "passes"),
    [
        (("false", "true; true"), False),
        (("false", "false || true"), False),
        (("true # note", "false"), False),
        (("exit 0", "false"), False),
        (("cd /", "test -e lib.py", "true\ntrue"), True),
    ],
)
def test_each_benchmark_stands_alone(repo, benchmarks, passes):
    repo.commit(CODE)
    done = subprocess.run(["bash", "-c", proposed(repo, *benchmarks).check.test], cwd=repo.path)
    assert done.returncode == (0 if passes else 1)


def test_no_benchmarks_means_a_judge(repo):
    repo.commit({"guide.md": "Hello\n", "LICENSE.md": "MIT\n"})
    spec = proposed(repo)
    assert spec.check.judged and spec.check.run is None and spec.change.scope == ("guide.md",)


def test_nothing_to_change(repo):
    repo.commit({"photo.png": "x"})
    with pytest.raises(NotReady, match="no code or prose"):
        proposed(repo)


def test_it_is_shown_written_only_with_consent_and_runs(yard, repo):
    repo.commit(CODE)
    file = repo.path / "improve.md"
    yard.configure(
        {"path": repo.path, "benchmarks": ["python3 bench.py"]}, token_threshold={"context_remaining_pct": 20}
    )
    for refusal in ([], ["--answer", "init=no"]):
        shown = yard.cli("fleet", "start", *refusal, code=3).stdout
        assert "score: wall-time" in shown and "fresh context" in shown and not file.exists()

    yard.cli("fleet", "start", "--answer", "init=yes", code=3)
    assert load_spec(file).check.timed

    agent = scripted.write_agent(repo, [scripted.put("lib.py", "PAUSE = 0\n")])
    for key, value in {
        "provider": "command",
        "command": agent,
        "rounds": 1,
        "runs": 1,
        "sandbox": "off",
        "coverage": "off",
    }.items():
        file.write_text(with_field(file.read_text(), key, value))
    run = yard.night()["project"]["run"]
    assert run["stop_reason"] == "rounds" and run["baseline_score"] >= 0.2
