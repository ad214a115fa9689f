"""Judging a candidate by each benchmark of a suite."""

import random
from statistics import median

from autoimprove.measure.checkout_pair import CheckoutPair, fresh_seed
from autoimprove.measure.method import method_for
from autoimprove.measure.recorder import Recorder
from autoimprove.measure.sample import Failure
from autoimprove.measure.sharing import saves_cpu
from autoimprove.measure.together import NotComparable
from autoimprove.spec.conversion import is_speed
from autoimprove.stats.comparison import Comparison
from autoimprove.stats.criteria import KeepCriteria, most_runs
from autoimprove.stats.estimators import constant
from autoimprove.stats.evidence import BenchmarkGain, Pair
from autoimprove.stats.suite import LossTest, benchmark_gain, compare_suite, shown_losses
from autoimprove.text import number, some, with_unit


def compare_with_suite(checkouts: CheckoutPair, sampler: Recorder, criteria: KeepCriteria) -> Comparison:
    """The keep rule, with all that the samples hold besides their scores."""
    printed = checkouts.score_format
    is_time = bool(checkouts.setup.sharing) or is_speed(printed.unit or "")

    def hopeful() -> bool:
        return is_time and saves_cpu(sampler.sample_pairs(), criteria.gain_scale)

    return compare_suite(
        criteria, sampler, random.SystemRandom(), printed.benchmarks, sampler.benchmark_pairs, hopeful
    )


def require_no_loss(checkouts: CheckoutPair, sampler: Recorder, *, run_s: float, winner: bool) -> None:
    """Raises Failure if a benchmark or a quality is more than `max-loss` behind the baseline.

    A winner is run against the baseline itself for that, so that small losses cannot add up. For a loser, only
    the samples at hand are read.
    """
    check, suite = checkouts.check, checkouts.score_format.benchmarks
    only_the_score = len(suite) == 1 and not winner and not any(each.quality for each in suite.values())
    if check.max_loss is None or not suite or not sampler.samples or only_the_score:
        return
    tests = {
        name: LossTest(each, check.max_loss, most_runs(run_s, check.runs)) for name, each in suite.items()
    }
    lost: dict[str, list[Pair]] = {}
    for name, known in suite.items():
        values = [each.benchmarks[name].value for each in sampler.samples]
        if known.steady and constant(values) and tests.pop(name).exceeded_by(values[0]):
            lost[name] = [Pair(0, known.value, values[0])]
    at_hand = sampler if checkouts.is_baseline("best") else None
    if winner and tests and not lost:
        lost = _measured_losses(checkouts, tests, at_hand, run_s)
    elif at_hand and not lost:
        pairs = at_hand.benchmark_pairs()
        lost = {name: pairs[name] for name, test in tests.items() if test.verdict(pairs.get(name, ()))}
    if lost:
        gains = [benchmark_gain(name, suite[name], suite[name].value, taken) for name, taken in lost.items()]
        limit = f"`max-loss` allows {number(check.max_loss)}%"
        raise Failure("guard_failed", f"{some([_loss(each) for each in gains], 3)}; {limit}")


def benchmark_gains(checkouts: CheckoutPair, sampler: Recorder) -> tuple[BenchmarkGain, ...]:
    """Against what the candidate was held against. Empty where that was not run, as for an exact score."""
    suite, pairs = checkouts.score_format.benchmarks, sampler.benchmark_pairs()
    gains = []
    for name, known in suite.items():
        taken = pairs.get(name) or []
        if not taken and known.steady and checkouts.is_baseline("best"):
            taken = [Pair(each.seed, known.value, each.benchmarks[name].value) for each in sampler.samples]
        if taken and not known.quality:
            before = median(pair.best or 0.0 for pair in taken)
            gains.append(benchmark_gain(name, known, before, taken))
    return tuple(gains)


def _measured_losses(
    checkouts: CheckoutPair, tests: dict[str, LossTest], at_hand: Recorder | None, run_s: float
) -> dict[str, list[Pair]]:
    with checkouts.against_baseline():
        taken = Recorder(method_for(checkouts, run_s))
        if at_hand:
            taken.samples, taken.best_samples = list(at_hand.samples), list(at_hand.best_samples)

        def take_pair() -> None:
            try:
                taken.take_pair(random.SystemRandom().choice(("best", "candidate")), fresh_seed())
            except NotComparable:
                taken.method = method_for(checkouts, run_s, in_turn=True)

        names = shown_losses(tests, taken.benchmark_pairs, take_pair)
    pairs = taken.benchmark_pairs()
    return {name: pairs[name] for name in names}


def _loss(gain: BenchmarkGain) -> str:
    size = "" if gain.gain_pct is None else f"{number(float(f'{-gain.gain_pct:.3g}'))}% "
    change = f"{with_unit(gain.before, gain.unit)} -> {with_unit(gain.after, gain.unit)}"
    return f"{gain.name} is {size}worse than at the baseline ({change})"
