"""What the samples are said to show: better, worse, equal or unclear."""

from collections import Counter

import pytest

from autoimprove.spec.model import MinGain
from tests.stats.bench import Run, noisy, seeded


def shares(run, candidate, times=300):
    counts = Counter(run.judge(candidate).evidence for _ in range(times))
    return Counter({name: count / times for name, count in counts.items()})


@pytest.mark.parametrize("settings", [{}, {"runs": 1}, {"min_gain": MinGain(5)}, {"keep_if_equal": True}])
def test_a_score_without_noise_is_never_unclear(settings):
    run = Run(100, **settings)
    assert [run.judge(score).evidence for score in (99.9, 100, 100.1)] == ["better", "equal", "worse"]


@pytest.mark.parametrize("run_s", [1, 300])
@pytest.mark.slow
def test_a_change_within_the_noise_is_unclear_and_a_large_loss_is_worse(run_s):
    run = Run(noisy(100, 5), run_s)
    for _ in range(10):
        run.record(run.best)
    small_gain = shares(run, noisy(98, 5))
    assert small_gain["worse"] < 0.04 and small_gain["equal"] == 0 and small_gain["unclear"] > 0.6
    assert shares(run, noisy(140, 7))["worse"] > 0.95


@pytest.mark.parametrize("score", [100, -100])
def test_a_quiet_score_shows_that_a_no_op_is_equal(score):
    run = Run(noisy(score, 0.1))
    assert shares(run, run.best)["equal"] > 0.9
    assert shares(run, noisy(score + 0.7, 0.1))["worse"] > 0.95


@pytest.mark.slow
def test_a_steady_loss_is_worse_though_seeds_differ_far_more():
    run = Run(seeded(100, 10))
    assert shares(run, seeded(100.5, 10)) == {"worse": 1}
    assert shares(run, seeded(100, 10)) == {"equal": 1}
    assert shares(run, seeded(100, 10, "reshuffled"))["unclear"] > 0.85


def test_the_reason_agrees_with_the_evidence():
    run, loss = Run(noisy(100, 3)), noisy(107, 3)
    seen = {(each.evidence, "within the noise" in each.reason) for each in map(run.judge, [loss] * 200)}
    assert seen == {("worse", False), ("unclear", True)}
