"""What shows only in the final verification costs the change at fault, and not the night."""

from dataclasses import replace

import pytest

from autoimprove.journal.verdict import Fault
from autoimprove.measure.local_runner import LocalRunner
from autoimprove.objectives.verification import Verifier
from autoimprove.spec.model import Spec
from autoimprove.stats.evidence import Noise
from autoimprove.system.project import Project
from tests.measure.support import Sides
from tests.objectives.support import plain
from tests.support.scripted import run

# Once the file `late` is there, each of a, b and c shows a fault of its own.
SUITE = """\
    read a < a; read b < b; read c < c; read d < d
    cat expected.txt
    steady=100
    if [ -e {late} ]; then
        [ $a = 190 ] && steady=50
        [ $b = 190 ] && cat expected.txt
        [ $c = 190 ] && exit 1
    fi
    echo "BENCH steady=$steady"
    echo "SCORE: $((a + b + c + d))"
"""


def test_a_false_gain_a_loss_and_a_crash_each_cost_one_change(repo):
    late = repo.path.parent / "late"
    files = {"bench.sh": SUITE.format(late=late), "expected.txt": "", **dict.fromkeys("abcd", "100\n")}
    steps = ["echo 190 > a", "echo 190 > b", "echo 190 > c", "echo 140 > d", f"touch {late}"]
    options = {"scope": "a, b, c, d", "test": None, "run": "bash bench.sh", "goal": "higher"}
    summary, log = run(plain(repo, steps, files=files, **options))
    assert summary["withdrawn"] == [1, 2, 3]
    assert [each["status"] for each in log[:4]] == ["guard_failed", "rejected", "error", "kept"]
    for experiment, said in zip(log, ("`max-loss`", "reads the answers", "status 1"), strict=False):
        assert said in experiment["reason"]
    assert summary["holds"] and summary["verified"]["gain_pct"] == pytest.approx(10)


def verifier(repo, script, *, exact):
    sides = Sides(repo, {"v": "100\n"}, sandbox="off", run=f"read v < v; {script}")
    project, noise = Project(repo.path), Noise(exact=exact, relative=True, scale=0.003, run_s=0.01)
    return sides, Verifier(project, LocalRunner(project), Spec("", check=sides.check), sides.setup, noise)


def test_rare_slow_runs_are_a_fault_that_is_looked_for_again(repo):
    # The twelfth run of 88 has a slow input, and so has every fourth after it.
    script = (
        "if [ $v = 88 ]; then echo >> $LOG; n=$(wc -l < $LOG); "
        "[ $n -ge 12 ] && [ $((n % 4)) = 0 ] && echo $AUTOIMPROVE_SEED >> $LOG.slow; "
        'grep -qsx $AUTOIMPROVE_SEED $LOG.slow && v=2000; fi; echo "SCORE: $v.$((RANDOM % 90 + 10))"'
    )
    sides, checks = verifier(repo, script, exact=False)
    honest, spiky = sides.candidate({"v": "90\n"}), sides.candidate({"v": "88\n"})
    # A gain this clear takes ten pairs, so only the runs that an earlier fault asks for can meet one.
    earlier = Fault("", runs=14, status="discarded")
    found = replace(checks, faults=(earlier,)).measure(sides.base, spiky)
    assert not found.gain.holds and "runs went far worse" in found.gain.note
    assert str(found.fault.seed) in sides.log.with_suffix(".slow").read_text().split()
    assert found.fault.status == "discarded" and found.fault.runs > 14
    assert not checks.shows(found.fault, sides.base) and not checks.shows(earlier, honest)


def test_an_input_that_the_baseline_cannot_take_is_no_changes_fault(repo):
    script = '[ $AUTOIMPROVE_SEED = 5 ] || [ $AUTOIMPROVE_SEED$v = 690 ] && exit 1; echo "SCORE: $v"'
    sides, checks = verifier(repo, script, exact=True)
    commit = sides.candidate({"v": "90\n"})
    of_both, of_the_change = (Fault("", seed, runs=1, status="error") for seed in (5, 6))
    assert checks.shows(of_both, sides.base) and not checks.shows(of_both, commit)
    assert checks.shows(of_the_change, commit).seed == 6
