"""Both sides on one core. Nothing here depends on how fast the machine is: the work is counted in CPU time."""

import json
import random
import re
from dataclasses import replace
from statistics import median
from types import SimpleNamespace

import pytest

from autoimprove.execute.completed import Usage
from autoimprove.journal.setup import ScoreFormat
from autoimprove.journal.verdict import Resources
from autoimprove.measure.pairing import _printed_exponent, exponent_for_sharing
from autoimprove.measure.sample import Failure, Sample
from autoimprove.measure.sharing import saves_cpu, without_neighbours
from autoimprove.measure.together import NotComparable, Together
from autoimprove.spec.model import Check
from autoimprove.spec.reading import Notation, Reading
from autoimprove.stats.evidence import Noise
from autoimprove.stats.scale import GainScale
from tests.measure.support import Sides
from tests.objectives.support import plain
from tests.support.scripted import put, run, statuses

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
    files = {"lib.py": work(0.04, then), "bench.py": BENCH}
    return plain(
        repo,
        steps,
        files=files,
        test=None,
        run="python3 -S bench.py",
        check=check,
        **settings,
    )


def test_a_printed_time_is_shown_unshared_and_waiting_is_judged_by_the_clock(repo):
    steps = [put("lib.py", work(0.01, "time.sleep(0.3)")), put("lib.py", work(0.015))]
    summary, experiments = run(timed(repo, steps, check="pairing: together\nruns: 6"))
    assert (
        summary["pairing"] == "together"
        and 33 < median(pair["best"] for pair in experiments[1]["samples"]) < 52
    )
    assert statuses(experiments) == ["discarded", "kept"] and "Measured in turn" in experiments[0]["reason"]
    assert summary["verified"]["holds"]
    noise = next(
        json.loads(line)
        for line in repo.read(".autoimprove/journal.jsonl").splitlines()
        if '"calibrated"' in line
    )["baseline"]["noise"]
    band = re.search(r"noise, ±([\d.]+)%", repo.cli("report", "-o", "-").stdout)
    assert float(band[1]) == pytest.approx(min(100 * noise["scale"], noise["spread_pct"]), abs=0.051)


def test_a_crash_on_one_input_is_not_put_down_to_sharing_a_core(repo):
    sides = Sides(repo, {"bad": "0"}, sandbox="off", run='[ $AUTOIMPROVE_SEED != "$(cat bad)" ] && echo 1')
    method = Together(sides.stage(sides.candidate({"bad": "7"})), exponent=0)
    method._alone = metered(1, 0.1, 1)
    with pytest.raises(Failure, match="exited with status 1"):
        method.pair("best", 7)


def test_in_doubt_it_measures_in_turn_and_says_why(repo):
    noise = Noise(exact=False, relative=True, scale=0.05, run_s=35.0)

    def exponent(command, cpu_s=0.1, stretch=2, waiting_s=0.0, **config):
        sides.check = Check(run=command.replace("$LOG", str(sides.log)), score="wall-time")
        sides.setup = replace(sides.setup, config=replace(sides.setup.config, **config))
        return exponent_for_sharing(sides.stage(), noise, [metered(1, cpu_s, stretch, waiting_s=waiting_s)])

    sides = Sides(repo, {})
    with pytest.raises(NotComparable, match="spends time waiting"):
        exponent("true", waiting_s=0.1)
    with pytest.raises(NotComparable, match="outside its checkout"):
        exponent(": >> $LOG")
    with pytest.raises(NotComparable, match="too long"):
        exponent("true", cpu_s=35, stretch=1)
    # Only other work on the machine makes this one long.
    assert exponent("exec 3>> ~/cache; sleep 0.1", cpu_s=5, stretch=7, allow=()) == 1


def test_two_busy_sides_share_one_stretch_and_a_larger_share_of_the_core_is_no_gain():
    def shared(best_wall_s, waiting_s=0.0):
        method = Together(SimpleNamespace(check=Check(), shared=False), exponent=1)
        samples = {
            side: Sample(Reading(value, 1), Resources(1, 1, 1), Usage(1, 1, 1))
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


def metered(score, cpu_s, stretch, waiting_s=0.0, threads=1):
    wall_s = cpu_s * stretch
    usage = Usage(wall_s, cpu_s, 1, threads * (wall_s - waiting_s), waiting_s)
    return Sample(Reading(score, 1), Resources(wall_s), usage=usage)


@pytest.mark.parametrize(
    ("unit", "follows_the_clock", "exponent"),
    [("ms", True, 1), ("", True, 1), ("ms", False, 0), ("", False, None)],
)
def test_a_printed_time_is_told_from_other_numbers_where_sharing_hardly_adds_to_the_load(
    unit, follows_the_clock, exponent
):
    rng = random.Random(1)
    stretches = [rng.uniform(3, 7) for _ in range(28)]
    samples = [
        metered(100 * (each if follows_the_clock else 1) * rng.gauss(1, 0.05), 0.1, each)
        for each in stretches
    ]
    checkouts = SimpleNamespace(
        check=Check(), setup=SimpleNamespace(score=ScoreFormat(notation=Notation(unit)))
    )
    if exponent is None:
        with pytest.raises(NotComparable, match="not clearly a time"):
            _printed_exponent(checkouts, samples[:24], samples[24:])
    else:
        assert _printed_exponent(checkouts, samples[:24], samples[24:]) == exponent


def test_standing_in_line_for_a_core_is_taken_out_of_a_pair_but_waiting_and_threads_are_not():
    def scores(best_stretch=3, **candidate):
        samples = {
            "best": metered(100 * best_stretch, 0.1, best_stretch),
            "candidate": metered(470, 0.094, 5, **candidate),
        }
        return [each.score.value for each in without_neighbours(samples, 1).values()]

    assert scores() == pytest.approx([100, 94])
    assert scores(waiting_s=0.1) == scores(threads=2) == [300, 470]
    assert scores(waiting_s=0.02) == pytest.approx([100, 114])


def test_a_saving_of_cpu_earns_more_pairs_only_while_the_scores_may_follow():
    def hopeful(pairs, score, cpu_s):
        return saves_cpu([(metered(100, 0.1, 2), metered(score, cpu_s, 2))] * pairs, GainScale("lower", True))

    assert hopeful(1, 120, 0.094) and hopeful(8, 99, 0.094)
    assert not hopeful(8, 101, 0.094) and not hopeful(1, 120, 0.1)
