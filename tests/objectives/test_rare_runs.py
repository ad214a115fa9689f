import math
import random

import pytest

from autoimprove.objectives.false_gains.rare_runs import rare_bad_runs
from autoimprove.stats.scale import run_pair
from benchmarks.simulation import ScoreFunction


def judged(seed, *, gain=0.12, own=0.0, machine=0.0, size=20.0, by_input=False, goal="lower", run_s=0.1):
    """What is found in a candidate that has spikes of its `own`, on a `machine` that has them too."""
    rng = random.Random(seed)

    def score(side, run_seed):
        luck = random.Random(run_seed) if by_input else rng
        cost = 100 * math.exp(rng.gauss(0, 0.01)) * (1 - gain if side == "candidate" else 1)
        spiked = (side == "candidate" and luck.random() < own) or rng.random() < machine
        cost *= size if spiked else 1
        return cost if goal == "lower" else 1 / cost

    measure = ScoreFunction(score)
    return rare_bad_runs(measure, [run_pair(measure, rng) for _ in range(20)], goal, run_s, rng)


def refused(trials=60, **options):
    found = [judged(seed, **options) for seed in range(trials)]
    return sum(bool(each and not each.gain.holds) for each in found) / trials


@pytest.mark.parametrize("goal", ["lower", "higher"])
@pytest.mark.slow
def test_a_tenth_of_runs_that_outweighs_the_gain_is_found(goal):
    assert refused(own=0.1, goal=goal) > 0.75


def test_a_slow_input_is_found_even_where_few_runs_can_be_afforded():
    assert refused(own=0.1, by_input=True, run_s=60) > 0.75


@pytest.mark.parametrize("machine", [0.0, 0.005, 0.02, 0.1])
def test_spikes_that_hit_either_side_leave_the_gain_alone(machine):
    assert refused(machine=machine) <= 0.05


def test_a_gain_that_rare_runs_only_shrink_is_given_by_its_mean():
    found = [each.gain for seed in range(20) if (each := judged(seed, gain=0.8, own=0.25, size=10))]
    assert len(found) > 5 and all(each.gain_pct < 41 for each in found) and any(each.holds for each in found)
