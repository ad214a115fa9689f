import math
import random
from dataclasses import replace

import pytest
from scipy import stats

from autoimprove.stats.evidence import Gain, Noise, Pair
from autoimprove.stats.gain import checked_in_turn, measure_gain, summarise
from benchmarks.simulation import ScoreFunction
from tests.stats.bench import Bench, around, in_turn, noisy, seeded

EXACT = Noise(exact=True, relative=True, scale=0, run_s=1)
NOISY = Noise(exact=False, relative=True, scale=0.04, run_s=1)


def gain_of(bench, noise=NOISY, goal="lower", **options):
    return measure_gain(bench, goal=goal, noise=noise, rng=random.Random(0), **options)


@pytest.mark.parametrize(
    ("goal", "before", "after", "percent", "holds"),
    [
        ("lower", 100, 50, 50, True),
        ("higher", 50, 100, 100, True),
        ("lower", 100, 125, -25, False),
        ("lower", 100, 100, 0, False),
        ("lower", 8, 0, 100, True),
        ("higher", -10, -5, 50, True),
        ("higher", 0, 3, None, True),
    ],
)
def test_an_exact_gain_costs_two_pairs(goal, before, after, percent, holds):
    found = gain_of(Bench(before, after), EXACT, goal)
    assert found == Gain(percent, percent, percent, holds, before, after, pairs=2)


@pytest.mark.parametrize(
    ("goal", "before", "after"), [("lower", 100, 80), ("higher", 100, 120), ("lower", -100, -120)]
)
@pytest.mark.parametrize("noise", [NOISY, EXACT])
def test_noisy_runs_give_an_interval_whatever_was_expected(noise, goal, before, after):
    found = gain_of(Bench(noisy(before, 2), noisy(after, 2)), noise, goal)
    assert found.holds
    assert 15 < found.low_pct < found.gain_pct < found.high_pct < 25
    assert found.before == pytest.approx(before, abs=2)


def test_the_luck_of_the_seed_cancels():
    found = gain_of(Bench(seeded(100, 20), seeded(99, 19.8)))
    assert (found.low_pct, found.high_pct) == pytest.approx((1, 1))


def test_a_clock_overrules_the_expected_run_time():
    quick, slow = (Bench(noisy(100, 3), noisy(100, 3.001), run_s) for run_s in (0.1, 300))
    assert [gain_of(bench, clock=bench.clock).pairs for bench in (quick, slow)] == [100, 8]


def test_allow_equal_fails_only_a_loss_beyond_the_margin():
    def holds(after, **options):
        return gain_of(Bench(noisy(100, 2), noisy(after, 2)), **options).holds

    assert [holds(101), holds(101, allow_equal=True), holds(108, allow_equal=True)] == [False, True, False]
    assert gain_of(Bench(100, 100), EXACT, allow_equal=True).holds
    assert not gain_of(Bench(100, 100.01), EXACT, allow_equal=True).holds


def test_a_steady_difference_is_no_exact_percentage_of_a_score_that_varies():
    def shifted(start):
        def measure(side, seed):
            return start + random.Random(seed).gauss(0, 20) + 10 * (side == "candidate")

        return gain_of(ScoreFunction(measure), goal="higher")

    found = shifted(-100)
    assert found.holds and found.low_pct < 10 < found.high_pct and found.high_pct - found.low_pct > 1
    assert (shifted(0).holds, shifted(0).gain_pct) == (True, None)


def test_the_most_pairs_follow_the_cost_of_a_run():
    def pairs(run_s, **options):
        (bench := Bench(-100.0, in_turn(*[-99.0, -101.0] * 60), run_s)).calls += [None] * 50
        return gain_of(bench, clock=bench.clock, **options).pairs

    assert [pairs(run_s) for run_s in (0.1, 2, 29, 30, 119, 120)] == [100, 45, 24, 12, 12, 8]
    assert [pairs(0.1, most_pairs=most) for most in (20, 39)] == [20, 20]


def test_sampling_ends_once_the_gain_is_clear_and_goes_on_for_one_that_nearly_holds():
    def pairs(gain):
        bench = Bench(-100.0, in_turn(*[-99.0 - gain, -101.0 - gain] * 20))
        return gain_of(bench, replace(NOISY, run_s=120), most_pairs=most).pairs

    half_width, most = stats.t.isf(0.0175, 3) / math.sqrt(3), 6
    assert around(2.5 * half_width, pairs) == around(-2.5 * half_width, pairs)[::-1] == (6, 4)
    most = 4
    assert around(half_width / 2, pairs) == (4, 6) and around(half_width, pairs) == (6, 4)


def test_an_exact_score_that_changes_on_one_side_is_not_taken_as_exact():
    assert gain_of(Bench(100.0, in_turn(50.0, 51.0)), EXACT).pairs == 10
    assert gain_of(Bench(100.0, 50.0), NOISY).pairs == 10


def test_the_interval_of_a_difference_allows_for_doubt_about_the_starting_score():
    def summary(*befores, gains=(1, 2, 3), allow_equal=False):
        pairs = [Pair(0, before, before + gain) for before, gain in zip(befores, gains, strict=True)]
        return summarise("higher", pairs, allow_equal)

    half_width, doubt = (stats.t.isf(tail, 2) / math.sqrt(3) for tail in (0.0175, 0.025))
    found = summary(-9, -10, -11, gains=(4, 5, 6))
    assert (found.low_pct, found.gain_pct, found.high_pct) == pytest.approx(
        (100 * (5 - half_width) / (10 + doubt), 50, 100 * (5 + half_width) / (10 - doubt))
    )
    assert around(-doubt, lambda mean: summary(mean - 1, mean, mean + 1).gain_pct is None) == (False, True)

    def holds(**options):
        return lambda gain: summary(-9, -9, -9, gains=(gain - 1, gain, gain + 1), **options).holds

    assert around(half_width, holds()) == (False, True)
    assert around(-half_width - 4.4 / math.sqrt(3), holds(allow_equal=True)) == (False, True)


def test_the_figure_from_a_shared_core_stands_only_if_it_is_sharper_and_the_clock_agrees():
    def stands(together, clock):
        both = [Gain(1, low, high, True, 1, 1, pairs) for pairs, (low, high) in enumerate((together, clock))]
        return checked_in_turn(*both) is both[0]

    assert stands((4, 6), (6, 9)) and stands((4, 6), (1, 4))
    assert not any(stands((4, 6), clock) for clock in [(7, 12), (-2, 3), (5, 7), (None, 9), (1, None)])
    assert not stands((None, 6), (1, 9)) and not stands((4, None), (1, 9))
