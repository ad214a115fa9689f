"""Where each decision turns, from values worked out apart from the code. `benchmarks.mutation` checks these."""

import math
import random
from dataclasses import replace

import pytest
from scipy import stats

from autoimprove.spec.model import MinGain
from autoimprove.stats.comparison import decide
from autoimprove.stats.criteria import KeepCriteria, full_margin, most_runs
from autoimprove.stats.evidence import Noise, Pair
from autoimprove.stats.keep import compare
from autoimprove.stats.scale import GainScale
from autoimprove.stats.sequential import SequentialTest, detectable
from tests.stats.bench import Bench, around, in_turn

# Scores are compared by their difference, and one pair's noise is 1.
NOISE = Noise(exact=False, relative=False, scale=1.0, run_s=1.0, spread=math.sqrt(0.5), pairs=30)
CRITERIA = KeepCriteria("higher", NOISE, best_score=100.0)
SLOW = replace(
    CRITERIA,
    noise=replace(NOISE, run_s=30.0, spread=1.0, scale=math.sqrt(2)),
    best_runs=(100.0,) * 3,
    spread_degrees=8,
)


def pairs(*gains):
    return [Pair(0, 100.0, 100.0 + gain) for gain in gains]


def test_the_e_value_of_a_fair_coin_has_a_mean_of_one():
    test, sizes = SequentialTest(2.0, 30, 40), (0.3, 1.0, 5.0)
    flips = [[size * (1 if signs >> at & 1 else -1) for at, size in enumerate(sizes)] for signs in range(8)]
    assert sum(map(test.e_value, flips)) == pytest.approx(8)
    assert test.e_value([2.0]) == pytest.approx((1 + 0.7 * math.tanh(1) + 1 + 0.9 * math.tanh(1.5) + 2) / 3)
    assert [SequentialTest(0.0, 0, 40).e_value([gain]) for gain in (3, 0, -3)] == pytest.approx(
        [5.6 / 3, 1, 0.4 / 3]
    )


def test_the_e_value_passes_at_the_risk_less_the_share_for_large_gains():
    test, gains = SequentialTest(1.0, 30, 16), [1.0] * 8
    turn = 1 / test.e_value(gains) + 0.001
    assert around(turn, lambda risk: replace(test, risk=risk).verdict(gains)) == (None, True)
    assert test.verdict(gains[:4]) is None and replace(test, max_pairs=15).verdict([3.0] * 4)


def test_a_large_gain_passes_early_only_beyond_all_three_bounds():
    test, noise_bound = SequentialTest(1.0, 30, 40, large=0.0), stats.t.isf(0.001, 30)
    assert around(noise_bound, lambda gain: test.verdict([gain] * 3)) == (None, True)
    assert around(noise_bound / 2, lambda gain: replace(test, quiet_scale=0.5).verdict([gain] * 3)) == (
        None,
        True,
    )
    assert around(9, lambda gain: replace(test, large=9).verdict([gain] * 3)) == (None, True)
    steady = stats.t.isf(0.002, 2) / math.sqrt(3)
    assert around(steady, lambda gain: test.verdict([gain - 1, gain, gain + 1])) == (None, True)
    assert test.verdict([50.0] * 2) is replace(test, degrees=0).verdict([50.0] * 3) is None


def test_few_pairs_must_convince_by_the_known_noise_and_by_their_own():
    test, risk = SequentialTest(1.0, 30, 7), 0.015 / 2  # It looks after 4, 5, 6 and 7 pairs.
    assert around(stats.t.isf(risk, 30) / 2, lambda gain: test.verdict([gain] * 4)) == (None, True)
    assert test.verdict([50.0] * 3) is None
    spread = [-3, -3, 3, 3]
    own = stats.tstd(spread) * stats.t.isf(0.015, 3) / 2
    assert around(own, lambda gain: test.verdict([gain + each for each in spread])) == (None, True)
    two = SequentialTest(1.0, 30, 2)
    assert around(stats.t.isf(0.06, 1), lambda gain: two.verdict([gain - 1, gain + 1])) == (False, True)


@pytest.mark.parametrize(("degrees", "count"), [(30, 6), (0, 4)])
def test_small_steady_gains_overrule_the_noise(degrees, count):
    test, spread = SequentialTest(100.0, degrees, 7), [-1, 1] * (count // 2)
    turn = stats.tstd(spread) * stats.t.isf(0.015 / 2 / 3, count - 1) / math.sqrt(count)
    assert around(turn, lambda gain: test.verdict([gain + each for each in spread])) == (None, True)
    assert SequentialTest(100.0, 30, 7).verdict([1.0] * 5) is None


def test_the_futility_bound():
    test = SequentialTest(2.0, 30, 40)
    assert around(2 * (0.25 - 1.07), lambda gain: test.verdict([gain])) == (False, None)
    assert around(2 * (1.4 / 2 - 1.07), lambda gain: replace(test, max_pairs=4).verdict([gain])) == (
        False,
        None,
    )
    # One spike counts for a single scale, either way.
    assert test.verdict([-99.0, 1.0]) is None and test.verdict([99.0, -2.0, -1.0]) is False
    assert test.verdict([0.01, 0, 0, 0] * 2) is None and test.verdict([0.01, 0, 0, 0, 0]) is False
    assert replace(test, max_pairs=16).verdict([1.0] * 15 + [-15.0]) is False


def test_runs_and_margins_follow_the_cost_of_a_run_and_the_noise():
    assert [most_runs(run_s, None) for run_s in (4.9, 5, 29.9, 30)] == [40, 20, 20, 6]
    assert [detectable(4), detectable(40)] == [2.2, 1]
    assert [full_margin(0.01, 4, True), full_margin(1, 4, True), full_margin(1, 4, False)] == pytest.approx(
        [0.022, math.log(1.04), 2.2]
    )
    assert [replace(CRITERIA, debt=debt).margin for debt in (0, 0.25, 2)] == pytest.approx([1, 0.75, 0])
    assert replace(CRITERIA, noise=replace(NOISE, scale=0.0, spread=3.0)).pair_noise == pytest.approx(
        3 * math.sqrt(2)
    )
    assert replace(CRITERIA, noise=replace(NOISE, scale=9.0, spread=3.0)).noise_of_best == pytest.approx(
        3 * math.sqrt(2)
    )


def test_an_equal_change_may_not_fall_far_behind_the_record():
    criteria = replace(CRITERIA, keep_if_equal=True, record=110.0, max_runs=4)
    assert around(110 - 2.2, criteria.near_record) == (False, True)
    assert replace(criteria, noise=replace(NOISE, scale=0.0)).near_record(0) and CRITERIA.near_record(0)
    assert "behind the best score ever kept, 110" in decide(criteria, pairs(0, 0), "equal").reason
    assert decide(criteria, pairs(8, 8), "equal").status == "kept_equal"


@pytest.mark.parametrize("bias", [0.0, 2.0])
def test_worse_needs_the_whole_interval_below_the_checkouts_own_difference(bias):
    criteria = replace(CRITERIA, noise=replace(NOISE, bias=bias))
    turn = -bias - stats.t.isf(0.025, 30) / 2
    assert around(turn, lambda gain: decide(criteria, pairs(*[gain] * 4), "neither").evidence) == (
        "worse",
        "unclear",
    )


def test_the_interval_uses_the_larger_of_the_known_noise_and_the_pairs_own():
    def evidence(criteria):
        return lambda gain: decide(criteria, pairs(gain - 5, gain, gain + 5), "neither").evidence

    assert around(-stats.t.isf(0.025, 30) * 5 / math.sqrt(3), evidence(CRITERIA)) == ("worse", "unclear")
    unknown = replace(CRITERIA, noise=replace(NOISE, scale=0.0))
    assert around(-stats.t.isf(0.025, 2) * 5 / math.sqrt(3), evidence(unknown)) == ("worse", "unclear")
    alone = -stats.t.isf(0.025, 8) * math.sqrt(1 + 1 / 3)
    assert around(alone, lambda gain: decide(SLOW, [Pair(0, None, 100 + gain)], "neither").evidence) == (
        "worse",
        "unclear",
    )


def test_equal_needs_the_whole_interval_within_one_percent():
    turn = 1 - stats.t.isf(0.05, 30) / 3
    assert around(turn, lambda gain: decide(CRITERIA, pairs(*[gain] * 9), "neither").evidence) == (
        "equal",
        "unclear",
    )
    assert around(-turn, lambda gain: decide(CRITERIA, pairs(*[gain] * 9), "neither").evidence) == (
        "unclear",
        "equal",
    )


def test_what_a_dropped_candidate_is_told():
    def told(*gains, criteria=CRITERIA, finding="neither"):
        found = decide(criteria, pairs(*gains), finding)
        return found.reason.partition(", ")[2], found.near_miss

    assert around(1.5, lambda gain: told(*[gain] * 4)) == (
        ("which is within the noise.", True),
        ("but not reliably.", True),
    )
    assert [told(0, 0), told(-9, -9), told(-0.5, -0.5)] == [
        ("", False),
        ("", False),
        ("which is within the noise.", False),
    ]
    assert [told(1, 1, -2)[1], told(1, 1, -3)[1], told(9, 9, finding="better")[1]] == [True, False, False]
    biased = replace(CRITERIA, noise=replace(NOISE, bias=2.0))
    assert around(2 + math.sqrt(0.5), lambda gain: "checkouts" in told(gain, gain, criteria=biased)[0]) == (
        True,
        False,
    )
    assert told(1, 1, criteria=biased)[1] is False and "checkouts" not in told(0, 0, criteria=biased)[0]
    assert decide(CRITERIA, pairs(3, 3), "better").confidence == round(3 * math.sqrt(2), 2)
    unkept = decide(CRITERIA, pairs(0, 0), "better")
    assert (unkept.status, unkept.evidence) == ("discarded", "unclear")


def judged_slowly(best, candidate, criteria=SLOW):
    bench = Bench(best, candidate)
    return compare(criteria, bench, random.Random(0)).status, len(bench.calls)


def test_a_slow_loser_takes_one_run_until_the_best_is_due_again():
    assert judged_slowly(100, 99.9) == ("discarded", 1) and judged_slowly(100, 100.0)[1] > 1
    assert [judged_slowly(100, 90, replace(SLOW, unpaired=since))[1] for since in (7, 8)] == [1, 2]
    equal = replace(SLOW, keep_if_equal=True)
    assert around(98.5, lambda score: judged_slowly(100, score, equal)[1] == 1) == (True, False)
    by_seed = replace(SLOW, noise=replace(SLOW.noise, scale=1.0, spread=2.0))
    assert around(100 - 3 * math.sqrt(7 / 8), lambda score: judged_slowly(100, score, by_seed)[1] == 1) == (
        True,
        False,
    )


def test_a_slow_winner_takes_three_runs_if_it_is_clear_of_the_old_runs_and_the_new():
    def clear(best, candidate, criteria=SLOW):
        return judged_slowly(best, candidate, criteria) == ("kept", 3)

    assert around(103, lambda score: clear(100, score)) == (False, True)
    unsure, needed = replace(SLOW, spread_degrees=1), stats.t.isf(0.005, 3)
    assert around(100 + needed * math.sqrt(0.75) + 0.25, lambda score: clear(101, score, unsure)) == (
        False,
        True,
    )
    # The best itself has moved, so its earlier runs are void.
    assert around(103 + needed * math.sqrt(1.5), lambda score: clear(103, score, unsure)) == (False, True)
    assert around(104, lambda score: clear(101.5, score)) == (False, True)
    biased = replace(SLOW, noise=replace(SLOW.noise, bias=2.0))
    assert around(105, lambda score: clear(100, score, biased)) == (False, True)
    assert around(1.7 * math.sqrt(2), lambda apart: clear(100, in_turn(120, 120 + apart))) == (True, False)


def test_a_slow_candidate_that_is_barely_ahead_of_the_fresh_run_goes_on_in_pairs():
    def goes_on_alone(score):
        bench = Bench(101, score)
        compare(SLOW, bench, random.Random(0))
        return [side for side, _ in bench.calls[:4]] == ["candidate", "best", "candidate", "best"]

    assert around(102.5, goes_on_alone) == (False, True)


def judged(criteria, *scores):
    return compare(criteria, Bench(100, in_turn(*scores)), random.Random(0))


def test_a_gain_must_exceed_what_the_checkouts_differ_by():
    biased = replace(CRITERIA, noise=replace(NOISE, bias=2.0))
    assert around(102, lambda score: judged(biased, score).status) == ("discarded", "kept")


def test_an_exact_score_is_equal_only_if_it_is_the_same():
    exact = KeepCriteria("higher", Noise(True, False, 0.0, 1.0), 100.0, keep_if_equal=True)
    assert [judged(exact, score).status for score in (99.999, 100, 100.001)] == [
        "discarded",
        "kept_equal",
        "kept",
    ]


def test_runs_made_alone_count_towards_the_cap():
    exact = KeepCriteria("higher", Noise(True, False, 0.0, 1.0), 100.0, max_runs=6)
    assert judged(exact, 101, 102, *[100.1, 150] * 5).runs == 6


def test_pairs_that_never_lose_are_equal_even_with_no_margin_left():
    criteria = replace(CRITERIA, keep_if_equal=True, debt=9.0)
    assert [judged(criteria, score).status for score in (100, 99.99)] == ["kept_equal", "discarded"]


@pytest.mark.parametrize(("most", "last_gain", "runs"), [(16, None, 8), (16, "commit", 6), (15, None, 5)])
def test_equality_is_proved_sooner_with_few_pairs_or_a_second_comparison_to_come(most, last_gain, runs):
    criteria = replace(CRITERIA, keep_if_equal=True, max_runs=most, last_gain=last_gain)
    found = judged(criteria, 99.99)
    assert (found.status, found.runs) == ("kept_equal", runs)


def test_a_score_that_reaches_zero_has_no_ratio_but_a_winner():
    scale = GainScale("lower", relative=True)
    assert [scale.gain(4, 0), scale.gain(0, 4), scale.gain(4, 2)] == pytest.approx([10, -10, math.log(2)])
    assert [scale.moved(4, math.log(2)), GainScale("higher", False).moved(4, 1)] == pytest.approx([2, 5])


def test_a_pair_runs_its_first_side_first():
    bench = Bench(1, 2)
    assert bench.pair("best", 7) == bench.pair("candidate", 7) == Pair(7, 1, 2)
    assert [side for side, _ in bench.calls] == ["best", "candidate", "candidate", "best"]


def test_what_a_candidate_is_held_against():
    def held(criteria, *given):
        return decide(criteria, given or [Pair(0, None, 90.0)], "neither").best_score

    drifted = replace(SLOW, best_runs=(94.0, 96.0))
    exact = replace(drifted, noise=replace(NOISE, exact=True))
    others = (replace(drifted, max_runs=1), exact, replace(drifted, best_runs=()))
    assert [held(each) for each in (drifted, *others)] == [95, 100, 100, 100]
    ratios, doubled = replace(CRITERIA, noise=replace(NOISE, relative=True)), [Pair(0, 1, 2), Pair(0, 4, 8)]
    assert [held(ratios, *doubled), held(CRITERIA, *doubled)] == pytest.approx([2.5, 2.5])
    spread = [Pair(0, 1, 2), Pair(0, 2, 4), Pair(0, 8, 16)]
    assert [held(ratios, *spread), held(CRITERIA, *spread)] == pytest.approx([2, 0.75])
    assert held(ratios, Pair(0, 0, 2), Pair(0, 4, 6)) == pytest.approx(2)
    assert held(CRITERIA, Pair(0, 1, 1), Pair(0, 2, 2), Pair(0, 3, 3), Pair(0, 4, 8)) == pytest.approx(1.5)
    assert held(CRITERIA, *(Pair(0, n, n + gain) for n, gain in enumerate([1] * 5 + [31]))) == pytest.approx(
        2.5
    )


def test_min_gain_goes_by_the_size_of_the_score_and_the_plain_difference():
    percent, plain = (replace(CRITERIA, min_gain=each) for each in (MinGain(10, percent=True), MinGain(3)))
    assert around(-90, lambda after: percent.worth_keeping(-100, after)) == (False, True)
    assert around(103, lambda after: plain.worth_keeping(100, after)) == (False, True)
    assert "min-gain of 3." in decide(plain, pairs(2, 2), "better").reason
    assert "min-gain" not in decide(plain, pairs(2, 2), "neither").reason


def test_the_reason_names_the_runs_the_size_and_a_weak_test():
    def said(criteria, given, finding="better"):
        return decide(criteria, given, finding).reason

    exact, once = (
        replace(CRITERIA, noise=replace(NOISE, exact=True, scale=0.0, spread=0.0)),
        [Pair(0, None, 102.0)],
    )
    assert said(exact, once) == "Better by 2%."
    assert said(replace(exact, max_runs=1), once) == said(SLOW, once) == "Better by 2% in 1 run."
    assert said(replace(exact, best_score=0.0), [Pair(0, None, -3.0)], "neither") == "Worse by 3."
    assert "in 2 runs" in said(exact, pairs(1, 3))
    warned = ["luck passes" in said(replace(CRITERIA, max_runs=runs), pairs(5, 5)) for runs in (15, 16, None)]
    assert warned == [True, False, False]
    assert "luck" not in said(replace(CRITERIA, max_runs=4), pairs(5, 5), "neither")
    confidences = [
        decide(criteria, given, "better").confidence for criteria, given in ((SLOW, once), (SLOW, pairs(2)))
    ]
    assert confidences == [2, 2]
    assert decide(replace(CRITERIA, noise=replace(NOISE, scale=0.0)), pairs(1, 3), "better").confidence == 2
