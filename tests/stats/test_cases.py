import math
import random
from statistics import fmean

import pytest
from scipy import stats

from autoimprove.stats import cases
from autoimprove.stats.keep_by_cases import CaseRuns, compare_cases, measure_gain_by_cases
from benchmarks import cases as simulation
from tests.stats.bench import around


def flips(fixed, broken, size=100):
    best = {str(n): float(n >= size / 2) for n in range(size)}
    return simulation.Source(
        best, best | {str(n): 1.0 for n in range(fixed)} | {str(size - 1 - n): 0.0 for n in range(broken)}
    )


@pytest.mark.parametrize(
    ("fixed", "broken", "evidence", "near_miss"),
    [
        *((0, 0, "equal", False), (1, 0, "unclear", True), (3, 2, "unclear", False), (3, 1, "unclear", True)),
        *(
            (5, 0, "unclear", True),
            (6, 0, "better", False),
            (15, 1, "better", False),
            (0, 5, "worse", False),
            (0, 4, "unclear", False),
        ),
    ],
)
def test_the_verdict_on_flipped_cases(fixed, broken, evidence, near_miss):
    source = flips(fixed, broken)
    found = compare_cases(CaseRuns("higher"), source, random.Random(0), known=source.best)
    assert (found.evidence, found.near_miss) == (evidence, near_miss)


def test_lower_can_be_better_and_a_missing_case_is_the_worst():
    assert cases.gains_by_case({"a": 3, "b": 2, "c": 9}, {"a": 1, "c": 4, "new": 0}, "lower") == {
        "a": 2,
        "b": -7,
        "c": 5,
    }
    assert cases.gains_by_case({"a": 1, "b": 1}, {"a": 1}, "higher") == {"a": 0, "b": -1}
    assert cases.short_of_the_best({"a": 0.5, "b": 0, "c": 0.9}, "lower") == ["c", "a"]


@pytest.mark.parametrize("size", [5, 12, 40])
def test_luck_agrees_with_scipys_permutation_test(size):
    rng = random.Random(size)
    gains = [rng.gauss(0.3, 1) for _ in range(size)]
    theirs = stats.permutation_test(
        [gains], lambda x, axis: x.sum(axis), permutation_type="samples", alternative="greater", rng=0
    )
    assert cases.luck(gains) == pytest.approx(theirs.pvalue, abs=1e-9 if size < 15 else 0.01)
    assert cases.luck([1] * size + [-1] * 3) == pytest.approx(
        stats.binomtest(size, size + 3, alternative="greater").pvalue
    )


@pytest.mark.parametrize("flakiness", [0, 0.05])
@pytest.mark.slow
def test_reshuffles_are_dropped_and_real_fixes_kept(flakiness):
    assert simulation.kept_pct(100, 0.08, 0.08, 200, flakiness)[0] <= 2
    assert simulation.kept_pct(100, 0.15, 0.01, 100, flakiness)[0] >= (75 if flakiness else 90)


def test_a_seed_that_lifts_every_case_at_once_is_not_taken_for_many_gains():
    class Lucky:
        def both(self, first, seed):
            rng = random.Random(seed)
            old, new = (
                {str(n): level + rng.random() / 10 for n in range(50)}
                for level in (rng.random(), rng.random())
            )
            return old, new

    rng = random.Random(0)
    assert (
        fmean(
            compare_cases(CaseRuns("higher"), Lucky(), rng, known=None).evidence == "better"
            for _ in range(300)
        )
        < 0.06
    )


@pytest.mark.slow
def test_the_interval_covers_the_gain_on_fresh_cases_and_is_no_wider_than_it_must_be():
    rng, covered = random.Random(1), []
    for _ in range(400):
        best = simulation.system(100, rng)
        gain = measure_gain_by_cases(
            CaseRuns("higher"), simulation.Source(best, simulation.changed(best, 0.4, 0.1, rng)), rng
        )
        covered.append(gain.low_pct <= 30 <= gain.high_pct)
        assert gain.holds == (gain.low_pct > 0) and gain.pairs == 2
    assert 0.93 <= fmean(covered) <= 0.985


def test_the_holdout_is_split_the_same_way_in_any_order():
    ids = [f"c{n}" for n in range(21)]
    used, aside = cases.split_holdout(ids)
    assert (used, aside) == cases.split_holdout(ids[::-1]) and len(used) == 10 and {*used, *aside} == set(ids)
    assert cases.split_holdout(ids[:9])[0] == []


@pytest.mark.parametrize(
    ("hidden_fixed", "hidden", "stopped"),
    [(0, 20, True), (1, 40, True), (3, 40, False), (0, 4, False), (0, 0, False)],
)
def test_only_a_gain_that_clearly_does_not_carry_over_is_stopped(hidden_fixed, hidden, stopped):
    gains = [float(n < hidden_fixed) for n in range(hidden)]
    assert cases.does_not_carry_over([1.0] * 10 + [0.0] * 30, gains) == stopped


def test_the_share_that_readiness_names_is_kept_about_four_times_in_five():
    assert 68 <= simulation.kept_pct(100, cases.detectable_share(100), 0.01, 300)[0] <= 90


def test_the_worst_value_is_the_end_of_the_range_only_for_marks():
    assert [cases.worst_of(values, "higher") for values in ([0.5, 1], [0.5, 2], [-1, 1])] == [0, 0.5, -1]
    assert [cases.worst_of(values, "lower") for values in ([0, 0.5], [-1, 0.5])] == [1, 0.5]
    assert cases.short_of_the_best({"a": 0.5, "b": 1, "c": 0.2}, "higher") == ["c", "a"]


def test_the_standard_error_counts_one_more_case_that_moves():
    assert cases.standard_error([0.0] * 4, unit=3.0) == pytest.approx(3 / 4)
    assert cases.standard_error([2.0, 0, 0, 0], unit=3.0) == pytest.approx(math.sqrt(2 / 4))


@pytest.mark.parametrize(("goal", "sign"), [("higher", 1), ("lower", -1)])
@pytest.mark.parametrize("side", [1, -1])
def test_the_ends_of_the_interval_are_the_ratios_that_a_t_test_just_refuses(goal, sign, side):
    olds, gains = [side * each for each in (8, 9, 10, 11, 12, 10)], [1, 3, 2, 4, 5, 0]
    before = dict(enumerate(olds))
    found = cases.gain_over_cases(before, {n: old + sign * gains[n] for n, old in before.items()}, goal)
    assert (found.gain_pct, found.before, found.after) == pytest.approx(
        (25, side * 10, side * 10 + sign * 2.5)
    )
    assert found.low_pct < found.high_pct
    for end in (found.low_pct, found.high_pct):
        left = [gain - end / 100 * abs(old) for old, gain in zip(olds, gains, strict=True)]
        error = math.sqrt(stats.tvar(left) / 6 + 11 / 36)  # 11 is the mean square of those that moved.
        assert abs(fmean(left)) == pytest.approx(stats.t.isf(0.025, 5) * error)


def test_a_starting_mean_that_may_be_zero_is_taken_as_it_is():
    def found(olds, gain=2.0, **options):
        before = dict(enumerate(olds))
        return cases.gain_over_cases(
            before, {n: old + gain for n, old in before.items()}, "higher", **options
        )

    critical, olds = stats.t.isf(0.025, 3), [-20, 0, 10, -30]
    loose = found(olds)
    assert (loose.low_pct, loose.high_pct) == pytest.approx((20 - 5 * critical, 20 + 5 * critical))
    assert found(olds, 0.0).high_pct == pytest.approx(100 * critical)
    assert found([-5] * 4, 0.0).high_pct == pytest.approx(25 * critical)
    assert (found([0] * 4).gain_pct, found([0] * 4).holds, found([0] * 2).holds) == (None, True, False)
    assert [found([5] * size, -1.0, allow_equal=True).holds for size in (3, 4)] == [True, False]


def test_hidden_cases_must_gain_under_a_quarter_and_clearly_less():
    assert around(0.25, lambda gain: cases.does_not_carry_over([1.0], [gain] * 9)) == (True, False)
    assert [cases.does_not_carry_over([1.0, 0, 0], [0.0] * size) for size in (3, 4)] == [False, True]
    assert [len(cases.split_holdout(map(str, range(size)))[0]) for size in (9, 10)] == [0, 5]


class Scripted:
    """Twenty cases that start at 10. In each run, the first `moving` gain the next of `gains`."""

    def __init__(self, *gains, moving=20, goal="higher"):
        self.gains, self.moving, self.goal, self.runs = list(gains), moving, goal, 0
        self.best = {str(n): 10.0 for n in range(20)}

    def candidate(self, seed):
        self.runs += 1
        gain = self.gains.pop(0) if self.gains[1:] else self.gains[0]
        step = gain if self.goal == "higher" else -gain
        return {name: value + step * (int(name) < self.moving) for name, value in self.best.items()}

    def both(self, first, seed):
        return self.best, self.candidate(seed)

    def judged(self, known=False, left_out=(), **options):
        runs = CaseRuns(self.goal, left_out)
        found = compare_cases(runs, self, random.Random(0), known=self.best if known else None, **options)
        return found.evidence, self.runs

    def verified(self, **options):
        return measure_gain_by_cases(CaseRuns(self.goal), self, random.Random(0), **options)


def test_a_steady_system_takes_one_run_to_lose_and_two_to_win():
    assert [Scripted(gain).judged(known=True) for gain in (-1, 1)] == [("worse", 1), ("better", 2)]
    assert Scripted(1).judged(known=True, most_pairs=1) == ("better", 1)
    assert Scripted(2, 1).judged(known=True) == ("better", 4)
    assert Scripted(1, moving=6).judged(known=True, left_out={"0"}) == ("unclear", 1)


def test_a_noisy_system_is_looked_at_after_three_five_and_eight_pairs():
    turn = stats.t.isf(0.02, 2) / math.sqrt(3)
    assert around(turn, lambda gain: Scripted(gain + 1, gain - 1, gain).judged()) == (
        ("better", 5),
        ("better", 3),
    )
    assert [Scripted(1, moving=6).judged(most_pairs=most) for most in (None, 4)] == [
        ("unclear", 8),
        ("unclear", 4),
    ]
    assert Scripted(1).judged(most_pairs=2) == ("better", 2)
    assert [Scripted(1, moving=moving).judged()[1] for moving in (0, 1, 2)] == [1, 3, 8]


@pytest.mark.parametrize("goal", ["higher", "lower"])
def test_the_final_interval_is_as_wide_as_the_seeds_differ(goal):
    found = Scripted(4, -2, 1, goal=goal).verified()
    margin = 10 * stats.t.isf(0.025, 4) * math.sqrt(4.5 / 5)
    assert (found.low_pct, found.high_pct) == pytest.approx((10 - margin, 10 + margin))
    assert (found.pairs, found.holds) == (5, False)
    assert [
        Scripted(*gains, goal=goal).verified(allow_equal=True).holds for gains in ([-4, 2, -1], [-1])
    ] == [True, False]
    assert Scripted(1, moving=5, goal=goal).verified(only=[*"01234"]).gain_pct == pytest.approx(10)


def test_the_detectable_share_stands_as_far_from_luck_as_the_test_needs():
    fixed, broken = 200 * cases.detectable_share(200), 2
    needed = stats.norm.isf(0.016) + stats.norm.ppf(0.8)
    assert (fixed - broken) / math.sqrt(fixed + broken) == pytest.approx(needed)
    assert cases.detectable_share(3) == 1
