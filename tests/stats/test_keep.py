import json
import pickle
import random
from dataclasses import asdict, replace
from statistics import fmean

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autoimprove.journal.baseline import Baseline
from autoimprove.journal.experiment import Experiment
from autoimprove.journal.state import RunState
from autoimprove.objectives.noise import criteria_for
from autoimprove.spec.model import Check, MinGain
from autoimprove.stats.evidence import Noise, Pair
from autoimprove.stats.keep import compare
from tests.stats.bench import Bench, Run, in_turn, noisy, seeded


@pytest.mark.parametrize(
    ("goal", "best", "candidate", "status", "runs", "reason"),
    [
        ("lower", 100, 90, "kept", 2, "Better by 10%."),
        ("lower", 100, 110, "discarded", 1, "Worse by 10%."),
        ("lower", 100, 100, "discarded", 1, "The same score as the best."),
        ("lower", 0.1 + 0.2, 0.3, "discarded", 1, "The same score as the best."),
        ("lower", 4, 0, "kept", 2, "Better by 100%."),
        ("lower", -10, -15, "kept", 2, "Better by 50%."),
        ("higher", 0, 2, "kept", 2, "Better by 2."),
        ("higher", 2, -1, "discarded", 1, "Worse by 150%."),
    ],
)
def test_exact_metrics(goal, best, candidate, status, runs, reason):
    run = Run(best, goal=goal)
    decision = run.judge(candidate)
    assert (decision.status, decision.reason, decision.runs) == (status, reason, runs)
    assert (decision.score, decision.best_score, decision.confidence) == (candidate, best, None)
    assert len(set(run.bench.calls)) == len(run.bench.calls) == runs
    assert not decision.near_miss


def test_a_winner_that_does_not_repeat_falls_back_to_pairs_and_ends_exactness():
    run = Run(10)
    decision = run.record(in_turn(9, 10))
    assert decision.status == "discarded"
    assert any(pair.best is not None for pair in decision.pairs)
    assert not run.criteria.noise.exact
    assert run.record(9).status == "kept"


def test_a_real_gain_that_brings_noise_is_kept_and_its_noise_is_remembered():
    run = Run(100)
    assert run.record(noisy(50, 2)).status == "kept"
    for number in range(2, 100):
        run.state.add(Experiment(number, "broken", "test_failed"))
    assert not run.criteria.noise.exact


def test_runs_1_is_the_one_shot_rule():
    run = Run(100, runs=1)
    assert run.judge(99.99).status == "kept"
    assert len(run.bench.calls) == 1
    assert run.judge(100).status == "discarded"


@pytest.mark.parametrize("runs", [2, 3, 5, 15, 16])
@pytest.mark.parametrize("run_s", [1, 300])
def test_a_cap_on_runs_is_obeyed_and_still_keeps_a_clear_gain(runs, run_s):
    run = Run(noisy(100, 2), run_s, runs=runs)
    for _ in range(10):
        run.record(run.best)
    unclear = noisy(98, 2)
    assert max(run.judge(unclear).runs for _ in range(100)) <= runs
    assert run.share_kept(noisy(70, 1.4), 50) > 0.9
    assert run.share_kept(noisy(100.001, 2), 300) < 0.05
    assert ("luck passes more often" in run.judge(30).reason) == (runs < 16)


def test_a_cap_on_runs_counts_those_spent_on_a_false_exact_winner():
    for runs in (2, 3, 4):
        assert Run(100, runs=runs).judge(in_turn(90, 91)).runs <= runs


def test_pairs_share_a_fresh_seed_and_come_in_random_order():
    run = Run(noisy(100, 3))
    decision = run.judge(noisy(70, 2))
    firsts, seconds = run.bench.calls[::2], run.bench.calls[1::2]
    seeds = [pair.seed for pair in decision.pairs]
    assert [seed for _, seed in firsts] == [seed for _, seed in seconds] == seeds
    assert len(set(seeds)) == decision.runs == 3
    assert all(0 <= seed < 2**31 for seed in seeds)
    assert {side for side, _ in firsts} == {"best", "candidate"}


def test_the_score_is_not_one_lucky_run():
    decision = Run(noisy(100, 1)).judge(in_turn(10, 80))
    assert (decision.status, decision.score) == ("kept", 80)
    assert decision.best_score == pytest.approx(100, abs=3)
    assert decision.confidence > 10


@pytest.mark.parametrize(
    ("goal", "best", "better"), [("lower", 0, -3), ("higher", -50, -47), ("lower", 9, 0)]
)
def test_noisy_scores_may_be_zero_or_negative(goal, best, better):
    run = Run(noisy(best, 1), goal=goal)
    assert run.record(noisy(better, 1)).status == "kept"
    assert not run.criteria.noise.relative
    assert run.share_kept(noisy(better, 1.001)) < 0.03


def test_coarse_scores_with_many_ties():
    def ticks(mean):
        fine = noisy(mean, 0.35)
        return lambda seed: round(fine(seed))

    run = Run(ticks(10.4))
    assert not run.criteria.noise.exact
    assert run.share_kept(ticks(10.400001), 400) < 0.02
    assert run.share_kept(ticks(9.4)) > 0.9


@pytest.mark.parametrize("settings", [{}, {"runs": 5}, {"run_s": 300}])
@pytest.mark.slow
def test_a_metric_that_follows_the_seed(settings):
    run = Run(seeded(100, 10), **settings)
    assert run.share_kept(seeded(100, 10)) == 0
    assert run.share_kept(seeded(100, 10, "reshuffled"), 600) < 0.03
    assert run.share_kept(seeded(99.5, 10)) > 0.7
    assert run.share_kept(seeded(50, 5, "reshuffled")) > 0.8


@pytest.mark.parametrize("baseline", [noisy(100, 0.1), noisy(100, 3)])
@pytest.mark.slow
def test_a_candidate_is_not_kept_for_being_noisier(baseline):
    assert Run(baseline).share_kept(noisy(100, 20), 1500) < 0.017


def test_usually_better_but_now_and_then_far_worse_is_not_kept():
    scores = in_turn(*[95, 95, 95, 95, 95, 900] * 10)
    decision = Run(noisy(100, 1)).judge(scores)
    assert (decision.status, decision.near_miss) == ("discarded", False)
    assert "not reliably" in decision.reason


def test_a_difference_between_the_checkouts_is_not_a_gain():
    run = Run(100)
    biased = replace(run.state.baseline, noise=Bench(100, 98).calibrate().noise)
    run.state.epoch = replace(run.state.epoch, baseline=biased)
    assert "checkouts differ" in run.judge(98).reason
    assert [run.judge(score).status for score in (98, 90)] == ["discarded", "kept"]


@pytest.mark.parametrize("min_gain", [MinGain(0.1), MinGain(10, percent=True)])
def test_min_gain(min_gain):
    run = Run(1.0, min_gain=min_gain)
    small = run.judge(0.95)
    assert (small.status, small.runs, small.near_miss) == ("discarded", 1, False)
    assert "min-gain" in small.reason
    assert run.judge(0.9).status == "kept"
    run = Run(noisy(1, 0.01), min_gain=min_gain)
    assert (run.share_kept(noisy(0.95, 0.01), 30), run.share_kept(noisy(0.87, 0.01), 30)) == (0, 1)


@pytest.mark.parametrize("baseline", [100, seeded(100, 10)])
def test_keep_if_equal_without_noise_allows_no_loss(baseline):
    run = Run(baseline, keep_if_equal=True)
    assert {run.record(baseline).status for _ in range(20)} == {"kept_equal"}
    assert run.judge(lambda seed: Bench(baseline)("best", seed) + 0.001).status == "discarded"


def test_a_noisy_candidate_does_not_open_a_margin_on_an_exact_metric():
    run = Run(100, keep_if_equal=True)
    run.record(in_turn(99, 120, 90, 130, 140))
    assert run.criteria.noise.scale > 0
    assert run.judge(101).status == "discarded"


@pytest.mark.parametrize("run_s", [1, 300])
def test_keep_if_equal_keeps_equal_edits_and_drops_losses(run_s):
    baseline = noisy(100, 2)
    runs = [Run(baseline, run_s, keep_if_equal=True) for _ in range(60)]
    assert fmean(run.share_kept(baseline, 3) for run in runs) > 0.5
    assert fmean(run.share_kept(noisy(110, 2), 3) for run in runs) == 0


def test_a_slow_benchmark_is_not_fooled_by_a_machine_that_got_faster():
    before, after, kept = noisy(100, 2), noisy(70, 1.4), []
    for _ in range(300):
        run = Run(before, 300)
        run.best = after
        kept.append(run.share_kept(after, 3))
    assert fmean(kept) < 0.03


def test_a_slow_benchmark_finds_its_way_back_on_a_machine_that_got_slower():
    run = Run(noisy(100, 2), 300)
    run.best, gain = noisy(150, 3), noisy(120, 2.4)
    assert "kept" in [run.record(gain).status for _ in range(10)]


def test_pooled_noise_corrects_a_poor_calibration():
    run = Run(noisy(100, 0.5))
    run.best = noisy(100, 5)
    for _ in range(30):
        run.record(run.best)
    assert run.criteria.noise.scale == pytest.approx(0.05 * 2**0.5, rel=0.3)


def test_the_rule_reads_only_recent_experiments():
    class Unreadable:
        def __getattr__(self, name):
            raise AssertionError("an old experiment was read")

    run = Run(100, keep_if_equal=True)
    run.state.experiments.append(Unreadable())
    for number in range(600):
        run.state.add(Experiment(number, "", "kept", score=50, samples=(Pair(1, None, 50),)))
    assert run.criteria.best_score == run.criteria.record == 50


@pytest.mark.parametrize("run_s", [1, 300])
def test_a_bare_state_gives_a_rule_that_can_be_pickled(run_s):
    state = RunState.measured(
        Baseline(score=100, noise=Noise(exact=False, relative=True, scale=0.04, run_s=run_s))
    )
    criteria = pickle.loads(pickle.dumps(criteria_for(Check(), state)))
    assert compare(criteria, Bench(noisy(100, 3), noisy(60, 2)), random.Random(0)).status == "kept"


def test_errors_from_a_run_pass_through():
    with pytest.raises(ZeroDivisionError):
        Run(noisy(100, 3)).judge(lambda seed: 1 / 0)


SCORES = st.lists(
    st.sampled_from([0.0, 1.0, -1.0, 2.0, 1e-60, 1e60])
    | st.integers(-(10**6), 10**6).map(lambda n: n / 1000),
    min_size=1,
    max_size=6,
)


@pytest.mark.slow
@settings(max_examples=200, deadline=None, derandomize=True, database=None)
@given(
    st.lists(SCORES, min_size=2, max_size=5),
    st.builds(Check, goal=st.sampled_from(["lower", "higher"]), keep_if_equal=st.booleans()),
    st.sampled_from([None, 1, 2, 3, 20]),
    st.sampled_from([0, 300]),
)
def test_any_scores_give_a_consistent_decision_that_can_be_stored(sides, check, runs, run_s):
    rng = random.Random(0)
    baseline, *candidates = [lambda seed, scores=scores: rng.choice(scores) for scores in sides]
    run = Run(baseline, run_s, **asdict(replace(check, runs=runs)))
    for candidate in candidates:
        decision = run.record(candidate)
        json.dumps(asdict(decision), allow_nan=False)
        assert 1 <= decision.runs <= (runs or 40)
        if decision.status == "kept":
            assert (decision.score < decision.best_score) == (check.goal == "lower")
