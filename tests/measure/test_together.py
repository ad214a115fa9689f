"""Both sides on one core. Nothing here depends on how fast the machine is: the work is counted in CPU time."""

import json
import re
from statistics import median
from types import SimpleNamespace

import pytest

from autoimprove.execute.completed import Usage
from autoimprove.journal.experiment import Resources
from autoimprove.measure.sample import Sample
from autoimprove.measure.together import NotComparable, Together
from autoimprove.spec.model import Check
from autoimprove.spec.reading import Reading
from tests.support.scripted import project, put, run, statuses

BENCH = (
    "import time, lib\nstarted = time.perf_counter()\nlib.work()\nprint('SCORE:', "
    "(time.perf_counter() - started) * 1000, 'ms')\n"
)


def work(cpu_s, then="pass"):
    return (
        "import time\ndef work():\n    end = time.process_time() + "
        f"{cpu_s}\n    while time.process_time() < end: pass\n    {then}\n"
    )


def timed(repo, steps, then="pass", check="", **settings):
    files = {"lib.py": work(0.06, then), "bench.py": BENCH}
    return project(
        repo,
        steps,
        files=files,
        test=None,
        run="python3 -S bench.py",
        check=f"coverage: off\n{check}",
        **settings,
    )


def test_a_printed_time_is_shown_unshared_and_waiting_is_judged_by_the_clock(repo):
    steps = [put("lib.py", work(0.02, "time.sleep(0.3)")), put("lib.py", work(0.03))]
    summary, experiments = run(timed(repo, steps, check="pairing: together"))
    assert (
        summary["pairing"] == "together"
        and 50 < median(pair["best"] for pair in experiments[1]["samples"]) < 75
    )
    assert statuses(experiments) == ["discarded", "kept"] and "Measured in turn" in experiments[0]["reason"]
    assert summary["verified"]["holds"]
    noise = next(
        json.loads(line)
        for line in repo.read(".autoimprove/journal.jsonl").splitlines()
        if '"calibrated"' in line
    )["noise"]
    band = re.search(r"noise, ±([\d.]+)%", repo.cli("report", "-o", "-").stdout)
    assert float(band[1]) == pytest.approx(min(100 * noise["scale"], noise["spread_pct"]), abs=0.051)


@pytest.mark.parametrize(
    ("then", "why"),
    [
        ("time.sleep(0.1)", "spends time waiting"),
        ("open('{outside}/shared', 'a').close()", "outside its checkout"),
    ],
)
def test_in_doubt_it_measures_in_turn_and_says_why(repo, then, why):
    timed(repo, ["true"], then.format(outside=repo.path.parent))
    said = repo.cli("--yes").stdout
    assert why in said and repo.json("status")["pairing"] == "in-turn"


def test_two_busy_sides_share_one_stretch_and_a_larger_share_of_the_core_is_no_gain():
    def shared(best_wall_s, waiting_s=0.0):
        method = Together(SimpleNamespace(check=Check(), in_place=False), exponent=1)
        samples = {
            side: Sample(Reading(value, 1), Resources(1, 1, 1))
            for side, value in (("best", 330.0), ("candidate", 300.0))
        }
        usages = Usage(best_wall_s, 1, 0, 0, waiting_s), Usage(2, 1, 0, 0, 0)
        method._waits, method._savings = [0.0], [0.0]
        return method, [each.score.value for each in method._unshared(samples, *usages).values()]

    method, scores = shared(2.02)
    assert scores == pytest.approx([330 / 2.01, 300 / 2.01], rel=1e-4)
    method.confirm(won=True)
    assert shared(2.2, waiting_s=0.1)[1] == pytest.approx([150, 150])
    with pytest.raises(NotComparable, match="more of a shared core"):
        shared(2.2)[0].confirm(won=True)
