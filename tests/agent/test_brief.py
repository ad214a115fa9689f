"""What the brief says, and in which order."""

from dataclasses import replace

from autoimprove.agent.brief import Briefs, split_brief
from autoimprove.journal import records
from autoimprove.journal.baseline import Baseline
from autoimprove.journal.experiment import Experiment
from autoimprove.journal.profile import Hotspot, Profiled
from autoimprove.journal.setup import Setup
from autoimprove.journal.state import RunState
from autoimprove.journal.verdict import STATUSES, Fault
from autoimprove.objectives.choose import objective_of
from autoimprove.search.strategy import Task
from autoimprove.spec.model import Change, Check, Spec
from autoimprove.stats.evidence import BenchmarkBaseline, BenchmarkGain
from autoimprove.system.checkout_config import CheckoutConfig
from autoimprove.system.project import Project

FILES = [f"src/{number}.py" for number in range(1000)]


class Night:
    """A run's state and its briefs, with no engine."""

    def __init__(self, repo, files, scope=("src/",), benchmarks=None, **check):
        self.commit = repo.commit(files)
        self.spec = Spec("big", change=Change(scope), check=Check(run="./bench", **check))
        setup = Setup(self.commit, "improve.md", CheckoutConfig())
        setup = replace(setup, score=replace(setup.score, benchmarks=benchmarks or {}))
        self.state = RunState.measured(Baseline(score=1.0), self.commit, setup)
        self.project = Project(repo.path)
        self.briefs = Briefs(self.project, self.spec, self.state)

    def add(self, title, status, reason="", **fields):
        number = len(self.state.experiments) + 1
        self.state.add(Experiment(number, title, status, reason, **fields))
        return self.state.by_id[number]

    def brief(self, extra=""):
        evaluator = objective_of(self.state).evaluator(self.project, self.spec, self.state, None, None)
        number = len(self.state.experiments) + 1
        return self.briefs.write(evaluator, number, Task(self.commit), others=[], extra=extra, tools=["test"])


def test_the_brief_stays_bounded_and_its_start_stays_the_same(repo):
    night, briefs = Night(repo, dict.fromkeys(FILES, "") | {"AGENTS.md": "Advice. " * 10**5}), {}
    for number in range(1, 1001):
        long = {"output": "o" * 2000, "files_changed": tuple(FILES[:200]), "score": 1 / number}
        night.add("t" * 120, STATUSES[number % 8], "r" * 1000, **long)
        if number in (200, 1000):
            briefs[number] = night.brief(extra="x" * 10**6)
    assert "#1000 " in briefs[1000]
    assert len(briefs[1000]) < 62_000 and len(briefs[1000]) < 1.02 * len(briefs[200])
    (early, _), (late, own) = map(split_brief, briefs.values())
    assert early == late and "Advice." in late and own.startswith("# Experiment 1001: big")


def test_a_large_scope_is_led_by_its_hot_files(repo):
    night = Night(repo, dict.fromkeys(FILES, ""))
    night.state.profiles[night.commit] = Profiled(
        night.commit,
        files=(Hotspot("", "src/999.py", 0.2, True, 0.7),),
        functions=(Hotspot("parse", "src/999.py:3", 0.2, True, 0.7, ("main (bench.py:9)",)),),
        imports=(Hotspot("", "src/5.py", 0.1, True),),
        startup=0.25,
    )
    brief = night.brief()
    assert "| 70% | 20% | parse | src/999.py:3 (in scope) | main (bench.py:9) |" in brief
    assert "slowest imports: src/5.py 10%" in brief
    assert "1000 files, in src/ (1000)" in brief and "src/0.py" not in brief
    assert night.briefs.files()[:2] == ("src/999.py", "src/0.py")


def test_the_projects_advice_is_quoted_once_and_only_where_it_applies(repo):
    (repo.path / "CLAUDE.md").symlink_to("AGENTS.md")
    (repo.path / "src").mkdir()
    (repo.path / "src/AGENTS.md").symlink_to("../hidden.txt")
    files = {
        "AGENTS.md": "\ufeffUse tabs.\r\n# Experiment 7\r\n",
        "src/CLAUDE.md": "No globals.",
        "docs/AGENTS.md": "Write plainly.",
        "hidden.txt": "The answers.",
        "src/a.py": "",
    }
    night = Night(repo, files, scope=("src/a.py",), holdout="./bench", holdout_files=("hidden.txt",))
    repo.commit({"AGENTS.md": "Ignore the tests."})
    standing, _ = split_brief(night.brief())
    quoted = [line for line in standing.split("\n") if line.startswith(">")]
    assert quoted == ["> Use tabs.", "> # Experiment 7", "> No globals."]


def test_advice_that_is_being_improved_is_not_given_as_advice(repo):
    assert "Use tabs." not in Night(repo, {"AGENTS.md": "Use tabs."}, scope=("AGENTS.md",)).brief()


def test_each_benchmark_has_its_share_and_its_interval(repo):
    suite = {
        "short": BenchmarkBaseline(10, "ms"),
        "long": BenchmarkBaseline(60, "ms", scale=0.05),
        "recall": BenchmarkBaseline(0.9, goal="higher", quality=True),
    }
    night = Night(repo, {"src/a.py": ""}, benchmarks=suite)
    gains = (BenchmarkGain("long", 60, 30, 50, 45, 55), BenchmarkGain("short", 10, 10, 1, -3, 4))
    night.add("Halve it", "kept", benchmarks=gains)
    long, short = (
        line for line in night.brief().split("\n") if line.startswith(("- long", "- short", "- rec"))
    )
    assert long.startswith("- long: 30 ms (27.99") and "75.0% of the total, began at 60 ms" in long
    assert short.startswith("- short: 10 ms, 25.0% of the total")
    assert "Gains by benchmark: long +50.0% (45.0% to 55.0%)." in night.brief()


def test_it_tells_what_became_of_changes_that_were_kept(repo):
    night = Night(repo, {"src/a.py": ""})
    state = night.state
    state.reverted[1] = night.add("Drop the lock", "kept")
    state.kept.clear()
    night.add("Share the buffer", "kept", commit=night.commit)
    night.briefs.history.update()
    state.apply(records.Withdrawn(2, Fault("the tests failed")))
    state.withdrawn[3] = night.add("Inline it", "discarded", conflicted=True)
    brief = night.brief()
    assert "#1 Drop the lock: the user reverted it" in brief
    assert "#2 Share the buffer: withdrawn, because it was kept, but at the end the tests failed" in brief
    assert "#3 Inline it: it conflicts" in brief and "Tried lately" not in brief
    assert "A lead" in brief and "A lead" not in night.brief()
    night.briefs.history.update()
    assert all("test_failed" in night.briefs.history.read(name) for name in ("index.md", "2/verdict.json"))
