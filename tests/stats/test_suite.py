"""Small versions of the figures in benchmarks/suites.py, and the edges of a loss."""

import random

import pytest

from autoimprove.stats.evidence import BenchmarkBaseline, Pair
from autoimprove.stats.keep import compare
from autoimprove.stats.suite import LossTest, benchmark_gain
from benchmarks import suites
from tests.stats.bench import Bench, Run, in_turn, noisy


@pytest.mark.slow
def test_twenty_benchmarks_are_not_twenty_chances():
    fared = suites.fare(suites.NO_OP, 300)
    assert fared["kept"] <= 1.5 and fared["guard_failed"] <= 2


@pytest.mark.slow
def test_a_gain_in_one_is_found_unless_the_others_pay_for_it():
    assert suites.fare(suites.ONE_GAINS, 50)["kept"] >= 90
    assert suites.fare(suites.TRADE, 20)["kept"] == 0


@pytest.mark.slow
def test_a_loss_in_one_is_found_beside_a_larger_gain():
    assert suites.fare(suites.ONE_LOSES, 100)["guard_failed"] >= 98


@pytest.mark.parametrize(
    ("goal", "before", "allowed", "too_much"),
    [
        ("lower", 100, 110, 110.1),
        ("higher", 1, 0.9, 0.899),
        ("lower", 0, 0, 1),
        ("higher", 5, 4.6, 0),
        ("higher", -10, -10.5, -12),
    ],
)
def test_the_limit_is_a_share_of_the_baseline(goal, before, allowed, too_much):
    test = LossTest(BenchmarkBaseline(before, goal=goal), 10, 40)
    assert not test.exceeded_by(allowed) and test.exceeded_by(too_much)


def test_a_benchmarks_interval_covers_its_true_gain():
    rng, known = random.Random(1), BenchmarkBaseline(100, "ms", scale=0.07)
    gains = [
        benchmark_gain("a", known, 100, [Pair(0, rng.gauss(100, 5), rng.gauss(80, 4)) for _ in range(12)])
        for _ in range(300)
    ]
    assert 0.92 <= sum(each.low_pct <= 20 <= each.high_pct for each in gains) / 300 <= 0.99


def test_hope_keeps_the_rule_from_giving_up_but_cannot_keep_a_change():
    run = Run(noisy(100, 0.5))

    def status(candidate, hopeful):
        return compare(run.criteria, Bench(100, candidate), run.rng, lambda: hopeful).status

    assert [status(in_turn(108, 94), hopeful) for hopeful in (False, True)] == ["discarded", "kept"]
    assert status(noisy(100, 5), True) == "discarded"
