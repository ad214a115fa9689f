"""Choosing whether the two sides of a pair run together on one core, or in turn. In doubt, in turn."""

import math
import re
from collections.abc import Callable
from dataclasses import replace
from statistics import median

import psutil

from autoimprove.execute import sandbox
from autoimprove.execute.completed import Usage
from autoimprove.execute.meter import can_pin
from autoimprove.measure.checkout_pair import CheckoutPair, fresh_seed
from autoimprove.measure.sample import Failure, Sample
from autoimprove.measure.together import run_both, stretch
from autoimprove.spec.conversion import SECONDS
from autoimprove.stats.evidence import Noise
from autoimprove.stats.scale import SLOW_S

# The scheduler switches every few milliseconds, so a shorter job would simply run before the other.
_SHORTEST_CPU_S = 0.04
_MOST_CORES, _MOST_WAITING = 1.2, 0.12
_OUTSIDE = re.compile(
    r"localhost|127\.0\.0\.1|https?://|\b(cuda|docker|podman|kubectl|psql|mysql|redis-cli|ssh|curl)\b", re.I
)
TIME_WORDS = re.compile(r"time|latency|elapsed|duration|(?<![a-z])([nmuµ]s|sec(ond)?s?|cpu)(?![a-z])", re.I)
_SHARED = {"network": "a port or a service", "gpu": "a GPU", "file": "a file outside its checkout"}

Alone = list[tuple[Sample, Usage]]


class InTurnBecause(Exception):
    """The message says why."""


def exponent_for_sharing(checkouts: CheckoutPair, noise: Noise, alone: Alone) -> int:
    """That of `Sharing`, from the baseline's samples in turn and a trial together. Raises InTurnBecause."""
    check = checkouts.check
    if check.pairing == "in-turn":
        raise InTurnBecause("`pairing` says so")
    if checkouts.shared or not can_pin():
        raise InTurnBecause(
            "it is measured in place" if checkouts.shared else "a process cannot be held to one core here"
        )
    if (
        noise.exact
        or not noise.scale
        or not noise.relative
        or checkouts.setup.cases
        or (check.metered and not check.timed)
    ):
        raise InTurnBecause("the score is not a time")
    if check.pairing == "auto":
        _require_one_cores_work(checkouts, noise, [usage for _, usage in alone])
        _require_safety(checkouts, max(usage.peak_mb for _, usage in alone))
    together = _trial(checkouts)
    return int(check.score == "wall-time") if check.timed else _printed_exponent(checkouts, alone, together)


def _require_one_cores_work(checkouts: CheckoutPair, noise: Noise, usages: list[Usage]) -> None:
    setup, check = checkouts.setup, checkouts.check
    if median(each.cpu_s / each.wall_s for each in usages) > _MOST_CORES:
        raise InTurnBecause("`run` uses several cores")
    if (
        median(each.waiting_s / each.wall_s for each in usages) > _MOST_WAITING
        and median(each.wall_s for each in usages) > _SHORTEST_CPU_S
    ):
        raise InTurnBecause("`run` spends time waiting")
    if median(each.cpu_s for each in usages) < _SHORTEST_CPU_S or noise.run_s >= SLOW_S:
        raise InTurnBecause(f"a run is too {'long' if noise.run_s >= SLOW_S else 'short'} to share a core")
    noisy = [
        each.extractor for each in check.guards if each.limit is None and not setup.guards[each.text].steady
    ]
    noisy += [each.extractor for each in check.also if setup.objective_noise[each.text]]
    if set(noisy) - {"peak-memory", "instructions"}:
        raise InTurnBecause("a guard or an objective is noisy too, and needs samples of its own")


def _require_safety(checkouts: CheckoutPair, peak_mb: float) -> None:
    check = checkouts.check
    if (named := _OUTSIDE.search(check.run or "")) or check.gpus:
        raise InTurnBecause(
            f"`run` may depend on something that two copies would share ({named[0] if named else 'a GPU'})"
        )
    if 3 * peak_mb * 2**20 > psutil.virtual_memory().available:
        raise InTurnBecause("memory is too short for two copies")
    usage = checkouts.run("candidate", fresh_seed(), look=True).usage
    if usage and usage.touched:
        raise InTurnBecause(f"`run` uses {_SHARED[usage.touched[0]]}")
    # The meter only glances now and then. The strict sandbox stops even a brief use.
    checkout = checkouts.checkout("candidate")
    if (config := checkout.config).sandbox == "auto" and sandbox.available():
        checkout.config = replace(config, sandbox="strict")
        try:
            checkouts.run("candidate", fresh_seed())
        except Failure:
            raise InTurnBecause("`run` needs the network, or writes outside its checkout") from None
        finally:
            checkout.config = config


def _trial(checkouts: CheckoutPair) -> Alone:
    found = []
    try:
        for seed in (fresh_seed(), fresh_seed()):
            for side, done in run_both(checkouts, "best", seed).items():
                sample = checkouts.read(side, seed, done)
                assert done.usage
                found.append((sample, done.usage))
    except Failure as failure:
        raise InTurnBecause(f"with two copies at once, {failure.reason}") from None
    return found


def _printed_exponent(checkouts: CheckoutPair, alone: Alone, together: Alone) -> int:
    """A time that the benchmark prints grows when the core is shared, a rate falls, and CPU time stays."""

    def growth(figure: Callable[[Sample, Usage], float]) -> float:
        return math.log(median(figure(*each) for each in together) / median(figure(*each) for each in alone))

    sign = 1 if checkouts.check.goal == "lower" else -1
    stretched, work = growth(lambda _, usage: stretch(usage)), growth(lambda _, usage: usage.cpu_s)
    moved = sign * growth(lambda sample, _: max(sample.score.value, 1e-300) if sample.score else 1.0)
    # For a fixed amount of work, CPU time shows how the machine's own speed wandered meanwhile.
    moved -= work if abs(work) < stretched / 2 else 0.0
    if stretched > 0.2 and 0.6 < moved / stretched < 1.5:
        return sign
    score = checkouts.setup.score
    named = score.unit in SECONDS or TIME_WORDS.search(f"{checkouts.check.score} {score.form}")
    if checkouts.check.pairing == "together" or (named and abs(moved) < 0.3 * stretched):
        return 0
    raise InTurnBecause("the score is not clearly a time")
