import json
import math
from dataclasses import asdict, replace

import pytest
from scipy import stats

from autoimprove.stats.calibration import advice, likely_runs
from autoimprove.stats.evidence import Noise
from tests.stats.bench import Bench, Run, around, in_turn, noisy, seeded


def advice_on(found):
    return advice(found.score, found.noise, goal="lower")


@pytest.mark.parametrize("score", [42.0, 0.0, -3.5])
def test_an_exact_metric_costs_four_runs_under_two_seeds(score):
    bench = Bench(score)
    found = bench.calibrate()
    assert (found.score, found.noise.exact, found.noise.run_s) == (score, True, 1.0)
    assert (len(bench.calls), len({seed for _, seed in bench.calls})) == (4, 2)
    assert advice_on(found) == []


def test_wall_time_is_never_exact():
    assert not Bench(1.0).calibrate(timed=True).noise.exact


def test_runs_1_is_one_run():
    bench = Bench(noisy(100, 3))
    found = bench.calibrate(max_runs=1)
    assert len(bench.calls) == likely_runs(found.noise, 1) == 1
    assert advice_on(found) == []


def test_slow_benchmarks_get_fewer_pairs():
    pairs = [len(Bench(noisy(100, 3), run_s=run_s).calibrate().pairs) for run_s in (0, 1, 10, 60, 300)]
    assert pairs == [12, 12, 5, 4, 3]


@pytest.mark.parametrize("mean", [100, -100])
def test_noise_is_reported_in_percent_of_the_score(mean):
    found = Bench(noisy(mean, 3)).calibrate()
    assert found.noise.relative == (mean > 0)
    assert found.score == pytest.approx(mean, abs=2)
    assert 2 < found.noise.spread_pct < 4.5
    assert Noise(**json.loads(json.dumps(asdict(found.noise), allow_nan=False))) == found.noise


@pytest.mark.parametrize("settings", [{}, {"runs": 5}, {"run_s": 300}])
def test_the_detectable_gain_is_usually_kept(settings):
    run = Run(noisy(100, 3), **settings)
    # The same claim for the true noise, which a dozen pairs only estimate.
    detectable = run.state.noise.detectable_pct * 0.03 * 2**0.5 / run.state.noise.scale
    assert 0.6 < run.share_kept(noisy(100 - detectable, 3)) < 0.99


def test_a_score_that_follows_the_seed_is_not_exact_and_has_no_paired_noise():
    found = Bench(seeded(100, 10)).calibrate()
    assert (found.noise.exact, found.noise.scale) == (False, 0)
    assert "AUTOIMPROVE_SEED" in advice_on(found)[0]


def test_large_noise_comes_with_remedies_and_small_noise_with_none():
    assert "Close other programs" in advice_on(Bench(noisy(100, 15)).calibrate())[0]
    assert advice_on(Bench(noisy(100, 1)).calibrate()) == []


@pytest.mark.parametrize("sides", [(100.0, 95.0), (noisy(100, 1), noisy(95, 1))])
def test_checkouts_that_differ_are_reported(sides):
    found = Bench(*sides).calibrate()
    assert not found.noise.exact
    assert found.noise.bias == pytest.approx(0.05, abs=0.01)
    assert "two checkouts" in advice_on(found)[0]


def test_one_run_knows_its_time_and_nothing_of_the_noise():
    def noise_after_a_run(score):
        (bench := Bench(score, run_s=7.0))("best", 0)
        return bench.calibrate(max_runs=1).noise

    assert noise_after_a_run(2.0) == Noise(exact=False, relative=True, scale=0.0, run_s=7.0, pairs=0)
    assert not noise_after_a_run(0.0).relative


def test_the_number_of_pairs_turns_at_30_and_120_seconds_however_late_the_clock():
    def calibrated(run_s):
        (bench := Bench(noisy(100, 3), run_s=run_s)).calls += [None] * 50
        return bench.calibrate()

    assert [len(calibrated(run_s).pairs) for run_s in (3, 29, 30, 119, 120)] == [10, 5, 4, 4, 3]
    assert calibrated(3).noise.run_s == 3


def test_ratios_are_used_only_well_clear_of_zero_unless_the_score_is_a_time():
    def relative(least, timed=False):
        return Bench(in_turn(least, 100.0), 100.0).calibrate(timed=timed).noise.relative

    assert [relative(25.0), relative(26.0)] == [False, True]
    assert [relative(1.0, timed=True), relative(0.0, timed=True)] == [True, False]


def test_the_noise_of_few_runs_is_their_standard_deviation_and_that_of_many_ignores_a_spike():
    few = Bench(in_turn(-9.0, -11.0, -10.0), in_turn(-10.0, -10.0, -10.0), run_s=120).calibrate().noise
    scale = math.sqrt(2 / 3)
    assert (few.scale, few.spread, few.spread_pct) == pytest.approx((scale, 0.4**0.5, 10 * 0.4**0.5))
    assert few.detectable_pct == pytest.approx(10 * scale * 4.4 / math.sqrt(6))
    many = Bench(in_turn(-90.0, -9.0, -11.0), in_turn(-10.0, -9.0), run_s=10).calibrate().noise
    assert many.pairs == 5 and 0.5 < many.spread < 3


def test_checkouts_differ_only_beyond_a_strict_t_test():
    def bias(shift):
        return Bench(-100.0, in_turn(shift - 101, shift - 100, shift - 99), run_s=120).calibrate().noise.bias

    turn = stats.t.isf(0.0005, 2) / math.sqrt(3)
    assert around(turn, bias) == around(-turn, bias)[::-1] == pytest.approx((0, turn), abs=1e-3)


def test_the_estimate_of_a_verdicts_runs():
    quick = Noise(exact=False, relative=True, scale=0.1, run_s=1.0)
    noises = (quick, replace(quick, run_s=30.0), replace(quick, exact=True))
    assert [*(likely_runs(noise, None) for noise in noises), likely_runs(quick, 4)] == [9, 3.5, 1.3, 6]


def test_each_piece_of_advice_has_its_own_cause():
    def advised(score=100.0, **found):
        noise = Noise(**{"exact": False, "relative": False, "scale": 1.0, "run_s": 0.1, **found})
        return advice(score, noise, goal="lower")

    assert advised(detectable_pct=5.0) == advised(scale=0.0, spread_pct=5.0) == advised(spread_pct=9.0) == []
    assert [len(advised(detectable_pct=5.1, run_s=run_s)) for run_s in (0.1, 0.09)] == [1, 2]
    assert "scores 2% apart" in advised(bias=2.0)[0] and "scores 2 apart" in advised(0.0, bias=2.0)[0]
