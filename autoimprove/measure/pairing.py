"""Choosing whether the two sides of a pair run together on one core, or in turn. In doubt, in turn."""

import math
import re
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from statistics import median

import psutil

from autoimprove.execute.completed import Usage
from autoimprove.execute.meter import can_pin
from autoimprove.measure.checkout_pair import CheckoutPair, fresh_seed
from autoimprove.measure.sample import Failure, Sample, score_of
from autoimprove.measure.sharing import shared_uses, stretch
from autoimprove.measure.together import NotComparable, run_both
from autoimprove.spec.conversion import is_speed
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


def exponent_for_sharing(checkouts: CheckoutPair, noise: Noise, alone: list[Sample]) -> int:
    """That of `Sharing`, from the baseline's samples in turn and a trial together. Raises NotComparable."""
    check = checkouts.check
    if check.pairing == "in-turn":
        raise NotComparable("`pairing` says so")
    if checkouts.shared or not can_pin():
        raise NotComparable(
            "it is measured in place" if checkouts.shared else "a process cannot be held to one core here"
        )
    if (
        noise.exact
        or not noise.scale
        or not noise.relative
        or checkouts.setup.cases
        or (check.metered and not check.timed)
    ):
        raise NotComparable("the score is not a time")
    if check.pairing == "auto":
        _require_one_cores_work(checkouts, [each.usage for each in alone])
        _require_safety(checkouts, max(each.usage.peak_mb for each in alone))
    together = _trial(checkouts)
    return int(check.score == "wall-time") if check.timed else _printed_exponent(checkouts, alone, together)


def _require_one_cores_work(checkouts: CheckoutPair, usages: list[Usage]) -> None:
    setup, check = checkouts.setup, checkouts.check
    if median(each.cpu_s / each.wall_s for each in usages) > _MOST_CORES:
        raise NotComparable("`run` uses several cores")
    if (
        median(each.waiting_s / each.wall_s for each in usages) > _MOST_WAITING
        and median(each.wall_s for each in usages) > _SHORTEST_CPU_S
    ):
        raise NotComparable("`run` spends time waiting")
    # By its CPU time, since other work stretches the clock just where sharing a core helps most.
    if not _SHORTEST_CPU_S <= (cpu_s := median(each.cpu_s for each in usages)) < SLOW_S:
        raise NotComparable(f"a run is too {'long' if cpu_s >= SLOW_S else 'short'} to share a core")
    noisy = [
        each.extractor for each in check.guards if each.limit is None and not setup.guards[each.text].steady
    ]
    noisy += [each.extractor for each in check.also if setup.objective_noise[each.text]]
    if set(noisy) - {"peak-memory", "instructions"}:
        raise NotComparable("a guard or an objective is noisy too, and needs samples of its own")


def _require_safety(checkouts: CheckoutPair, peak_mb: float) -> None:
    check = checkouts.check
    if (named := _OUTSIDE.search(check.run or "")) or check.gpus:
        raise NotComparable(
            f"`run` may depend on something that two copies would share ({named[0] if named else 'a GPU'})"
        )
    if 3 * peak_mb * 2**20 > psutil.virtual_memory().available:
        raise NotComparable("memory is too short for two copies")
    usage = checkouts.run("candidate", fresh_seed(), look=True).usage
    if used := shared_uses(usage, checkouts.setup.config):
        raise NotComparable(f"`run` uses {_SHARED[used[0]]}")
    # The meter only glances now and then. What `allow` opens to both copies gets a closer look.
    checkout = checkouts.checkout("candidate")
    config = checkout.config
    if written := [
        checkouts.project.folder / Path(each.target).expanduser()
        for each in config.allow
        if each.kind == "write"
    ]:
        watching = replace(checkouts.commands("candidate"), watch=written)
        if watching.metered("run", fresh_seed()).opened != {}:
            raise NotComparable(f"`run` uses {_SHARED['file']}")
    closed = tuple(each for each in config.allow if each.kind in ("env", "write"))
    if config.sandbox != "off" and closed != config.allow:
        checkout.config = replace(config, allow=closed)
        try:
            checkouts.run("candidate", fresh_seed())
        except Failure:
            raise NotComparable("`run` needs the network, or a socket or a file that `allow` names") from None
        finally:
            checkout.config = config


def _trial(checkouts: CheckoutPair) -> list[Sample]:
    found = []
    try:
        for seed in (fresh_seed(), fresh_seed()):
            for side, done in run_both(checkouts, "best", seed).items():
                found.append(checkouts.read(side, seed, done))
    except Failure as failure:
        raise NotComparable(f"with two copies at once, {failure.reason}") from None
    return found


def _printed_exponent(checkouts: CheckoutPair, alone: list[Sample], together: list[Sample]) -> int:
    """A time that the benchmark prints grows when the core is shared, a rate falls, and CPU time stays."""
    check, score = checkouts.check, checkouts.setup.score
    sign = 1 if check.goal == "lower" else -1
    samples = [*alone, *together]
    stretches = [math.log(stretch(each.usage)) for each in samples]
    values = [sign * math.log(max(score_of(each), 1e-300)) for each in samples]
    works = [math.log(each.usage.cpu_s) for each in samples]
    # For a fixed amount of work, CPU time shows how the machine's own speed wandered meanwhile.
    if abs(_slope(stretches, works) or 0.0) < 0.5:
        values = [value - work for value, work in zip(values, works, strict=True)]
    slope = _slope(stretches, values)
    if is_speed(score.unit or "") or TIME_WORDS.search(f"{check.score} {score.form}"):
        # A time is measured together even where other work hides which kind it is. Both sides are divided by
        # the same stretch, so a wrong guess moves their level and not their ratio.
        return 0 if slope is not None and slope < 0.5 else sign
    if slope is not None and 0.6 < slope < 1.5:
        return sign
    if check.pairing == "together":
        return 0
    raise NotComparable("the score is not clearly a time")


def _slope(stretches: list[float], values: list[float]) -> float | None:
    """Theil and Sen's, over the samples whose stretches differ clearly, whether by sharing or by other work."""
    points = combinations(zip(stretches, values, strict=True), 2)
    slopes = [
        (y - other_y) / (x - other_x) for (x, y), (other_x, other_y) in points if abs(x - other_x) > 0.2
    ]
    return median(slopes) if len(slopes) >= 4 else None
