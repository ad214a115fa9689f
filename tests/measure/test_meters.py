import pytest

from autoimprove.journal.setup import Setup
from autoimprove.measure import instructions
from autoimprove.measure.checkout_pair import CheckoutPair
from autoimprove.spec.model import Check
from autoimprove.system.checkout_config import CheckoutConfig
from autoimprove.system.project import Project
from tests.objectives.support import plain
from tests.support.scripted import cost, lib, put, run, statuses

BURN = "python3 -S -c 'import time\nwhile time.process_time() < 0.1: pass'"
HOLD = "python3 -c 'import time; x = b\"x\" * 80 * 2**20; time.sleep(0.7)'"
# Each waits until the other has its memory, so the two overlap however slow the machine is.
HOLD_AND_MEET = (
    'python3 -c \'import glob, os, time; x = b"x" * 80 * 2**20; os.mkdir(f"held-{os.getpid()}")\n'
    'while len(glob.glob("held-*")) < 2: time.sleep(0.01)\n'
    "time.sleep(0.7)'"
)
NO_TEST = {"test": None, "run": "python3 -S bench.py"}


def sample(repo, score, command, sandbox="auto"):
    head = repo.commit({"file": command})
    setup = Setup(head, "improve.md", CheckoutConfig(sandbox=sandbox))
    checkouts = CheckoutPair(Project(repo.path), Check(run=command, score=score), setup, "m001")
    checkouts.stage(head, head)
    return checkouts.run("candidate", 1)


@pytest.mark.parametrize("sandbox", ["auto", "strict", "off"])
def test_cpu_time_counts_children_and_orphans_but_no_sleep(repo, sandbox):
    command = f"{BURN}; ( ({BURN}; touch done) & ); until [ -e done ]; do sleep 0.1; done; sleep 0.5"
    found = sample(repo, "cpu-time", command, sandbox)
    assert 0.2 <= found.score.value < 0.45 and found.resources.wall_s > found.score.value + 0.3


@pytest.mark.parametrize(
    ("command", "least", "most"),
    [("true", 1, 8), (f"{HOLD}; {HOLD}", 80, 100), (f"{HOLD_AND_MEET} & {HOLD_AND_MEET}; wait", 160, 200)],
)
def test_peak_memory_adds_up_what_is_held_at_one_time(repo, command, least, most):
    found = sample(repo, "peak-memory", command)
    assert least <= found.score.value <= most and found.score.unit == "MiB"


def test_instructions_count_children_and_a_fork_only_once(repo):
    loop = "for ((i=0; i<1500; i++)); do :; done"
    once, forked, twice = (
        sample(repo, "instructions", each).score.value
        for each in (loop, f"{loop}; (:); (:); :", f"{loop}; bash -c '{loop}'; :")
    )
    assert forked == pytest.approx(once, rel=0.05) and twice == pytest.approx(2 * once, rel=0.1)


def test_with_no_way_to_count_instructions_the_remedy_is_named(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(instructions.NotReady, match="Install valgrind"):
        instructions.counter.__wrapped__()


def test_a_gain_that_takes_far_more_memory_has_a_caveat_in_every_view(repo):
    summary, (only,) = run(plain(repo, [cost(50, memory=900, extra="x = b'x' * 60 * 2**20\n")], **NO_TEST))
    (caveat,) = summary["caveats"]
    assert (
        caveat["kind"] == "side_effect"
        and "peak memory" in caveat["text"]
        and "memory 10 → 900" in caveat["text"]
    )
    assert only["resources"]["peak_mb"] > 60 and only["resources"]["cpu_s"] > 0
    for view in (["status"], ["show"], ["report", "-o", "-"], ["report", "--format", "md"]):
        assert "More moved than the score" in repo.cli(*view).stdout


def test_meters_and_size_work_in_guards_and_every_failure_is_named(repo):
    heavy = cost(80, memory=99, extra="x = b'x' * 60 * 2**20\n")
    guards = "guard: Peak Memory < 40 MiB\nguard: METRIC memory < 50\nguard: lines-changed <= 6"
    _, experiments = run(
        plain(repo, [heavy, put("lib.py", lib(70, extra="#\n" * 9)), cost(90)], check=guards, **NO_TEST)
    )
    assert statuses(experiments) == ["guard_failed", "guard_failed", "kept"]
    assert (
        "Peak Memory" in experiments[0]["reason"] and "99 is not < 50 (over by 49" in experiments[0]["reason"]
    )
    assert (experiments[1]["runs"], experiments[2]["lines_changed"]) == (0, 2)


def test_the_unit_is_shown_wherever_a_score_is_and_a_metric_in_step_is_no_side_effect(repo):
    bench = 'import lib\nprint(f"METRIC memory={lib.MEMORY}")\nprint("SCORE:", lib.COST, "ms")\n'
    summary, _ = run(plain(repo, [cost(25, memory=2.6), cost(95)], files={"bench.py": bench}, **NO_TEST))
    assert summary["caveats"] == []
    assert summary["unit"] == "ms" and "100 ms -> 25 ms" in repo.git("log", "-1", summary["branch"])
    assert "25 ms" in (repo.path.parent / "brief-2").read_text()
    for view in (
        ["status"],
        ["log"],
        ["show", "1"],
        ["verify"],
        ["report", "-o", "-"],
        ["report", "--format", "md"],
    ):
        assert "25 ms" in repo.cli(*view).stdout
