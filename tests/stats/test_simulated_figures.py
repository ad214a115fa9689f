"""Small versions of the figures in benchmarks/keep_rule.py."""

from statistics import fmean

import pytest

from benchmarks import simulation as sim
from benchmarks.simulation import NO_OP, Edit

pytestmark = pytest.mark.slow
each_kind = pytest.mark.parametrize("kind", sim.NOISE_KINDS.values())


@each_kind
def test_no_ops_are_dropped_and_cheaply(kind):
    loss = Edit(-0.1)
    fared = sim.verdicts(kind, [NO_OP] * 25 + [loss] * 3, 60)
    assert fared[NO_OP].kept_pct <= 1.5
    assert fared[NO_OP].mean_runs <= 12
    assert fared[loss].mean_runs <= (5 if kind is sim.busy else 3)


def test_the_one_shot_rule_keeps_noise():
    assert sim.verdicts(sim.gaussian, [NO_OP] * 15, 50, runs=1)[NO_OP].kept_pct > 10


def test_5_percent_gains_are_kept_at_3_percent_noise():
    gain = Edit(0.05)
    assert sim.verdicts(sim.gaussian, [gain] * 3, 200)[gain].kept_pct >= 90


def test_slow_benchmarks():
    loss, gain = Edit(-3 * sim.SD), Edit(5 * sim.SD)
    fared = sim.verdicts(sim.gaussian, [NO_OP] * 6 + [loss, gain], 250, run_s=sim.SLOW_RUN_S)
    assert fared[NO_OP].kept_pct <= 3
    assert fared[loss].within_pct(1) >= 80
    assert fared[gain].within_pct(3) >= 80
    assert fared[gain].kept_pct >= 95


@each_kind
@pytest.mark.parametrize("run_s", [1, sim.SLOW_RUN_S])
def test_the_interval_covers_the_true_gain(kind, run_s):
    assert sim.coverage_pct(sim.verifications(kind, 0.1, 400, run_s), 0.1) >= 93


def test_bundles_recover_small_gains_without_false_keeps():
    apart, joined = (sim.recovery([Edit(0.015), NO_OP] * 10, 50, bundling=on) for on in (False, True))
    assert fmean(joined.gain_pct) > 2 * fmean(apart.gain_pct)
    assert fmean(joined.false_keeps) <= 0.015


@each_kind
def test_small_losses_do_not_add_up_under_keep_if_equal(kind):
    _, lost_pct = sim.slide(kind, 0.01, 50, 5)
    assert max(lost_pct) <= 5


@pytest.mark.parametrize("kind", [sim.gaussian, sim.spiky, sim.drifting])
def test_a_large_gain_passes_early_and_a_noisier_edit_does_not(kind):
    gain, noisier = Edit(0.3), Edit(noise=0.15)
    fared = sim.verdicts(kind, [gain, noisier, noisier, *[NO_OP] * 6], 150)
    assert fared[gain].kept_pct >= 95 and fared[gain].mean_runs <= (10 if kind is sim.spiky else 8)
    assert fared[noisier].kept_pct <= 2
