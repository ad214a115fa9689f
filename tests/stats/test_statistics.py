import random

import pytest
from scipy import stats

from autoimprove.stats import estimators


def sample(size, seed=0):
    rng = random.Random(seed)
    return [rng.gauss(5, 2) for _ in range(size)]


@pytest.mark.parametrize("degrees", [1, 2, 3, 4, 7, 30, 199])
def test_students_t_agrees_with_scipy(degrees):
    for value in (-3, 0, 0.4, 2, 15):
        assert estimators.t_tail(value, degrees) == pytest.approx(stats.t.sf(value, degrees), abs=1e-12)
    for tail in (0.0005, 0.025, 0.3):
        assert estimators.t_critical(tail, degrees) == pytest.approx(stats.t.isf(tail, degrees))


def test_an_untrimmed_interval_is_the_t_interval():
    values = sample(7)
    mean, half_width = estimators.trimmed_interval(values, 0.1)
    assert (mean - half_width, mean + half_width) == pytest.approx(
        stats.ttest_1samp(values, 0).confidence_interval()
    )


def test_a_trimmed_interval_agrees_with_yuens_test():
    values = sample(30)
    mean, half_width = estimators.trimmed_interval(values, 0.1)
    yuen = stats.ttest_ind(values, [0.0] * 30, trim=0.1, equal_var=False)
    assert mean == pytest.approx(stats.trim_mean(values, 0.1))
    assert half_width == pytest.approx(stats.t.isf(0.025, yuen.df) * mean / yuen.statistic)


def test_trimming_does_not_erase_the_only_values_that_differ():
    mean, half_width = estimators.trimmed_interval([0.0] * 18 + [1.0] * 2, 0.1)
    assert mean == pytest.approx(0.1)
    assert half_width > 0


def test_the_robust_scale_is_the_standard_deviation_and_ignores_outliers():
    errors = [value - 5 for value in sample(20_000)]
    assert estimators.robust_scale(errors) == pytest.approx(2, rel=0.02)
    assert estimators.robust_scale(errors + [1e6] * 200) == pytest.approx(2, rel=0.05)
    assert estimators.standard_deviation(errors) == pytest.approx(stats.tstd(errors))


def test_mostly_tied_errors_still_have_a_scale():
    assert estimators.robust_scale([0, 0, 0, 0, 0, 0, 0, 1, -1]) == pytest.approx((2 / 9) ** 0.5)


def test_the_robust_mean_ignores_an_outlier():
    assert estimators.robust_mean([1, 2, 3, 4, 1000]) == 3


def test_an_error_counts_for_two_scales_at_most_once_there_are_eight():
    cap = 2 / stats.norm.ppf(0.75)
    assert estimators.robust_scale([1] * 7 + [99]) == pytest.approx(((7 + cap**2) / 8 / 0.9205) ** 0.5)
    assert estimators.robust_scale([1] * 6 + [99]) == pytest.approx(((6 + 99**2) / 7) ** 0.5)
