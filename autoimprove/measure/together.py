"""Measuring both sides at once on one core, so that they meet the same machine (duet benchmarking)."""

import math
import os
import random
import socket
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from statistics import geometric_mean, median

from autoimprove.execute.completed import Completed, Usage
from autoimprove.execute.meter import SharedCore
from autoimprove.journal.verdict import Pairing
from autoimprove.measure.checkout_pair import CheckoutPair, fresh_seed
from autoimprove.measure.commands import MOST_TAKES
from autoimprove.measure.in_turn import InTurn
from autoimprove.measure.sample import Failure, Sample, score_of
from autoimprove.measure.sharing import shared_uses, stretch, threads, unshared
from autoimprove.stats.evidence import Side

_SIDES: tuple[Side, Side] = ("best", "candidate")
# Shares of the best's CPU time. A shift in waiting beyond the first is acted on at once; one below the second
# is jitter.
_CLEAR_SHIFT, _JITTER = 0.25, 0.005
# A side counts as parallel beyond this many busy cores, or this many more runnable threads than the other side.
_MOST_CORES, _MOST_EXTRA_THREADS = 1.25, 0.5
# A side that waits for more than this share of its CPU time leaves the other alone on the core for a while.
_NO_WAITING = 0.02
_MOST_PAIRS_ON_WAITING = 20


class NotComparable(Exception):
    """These two sides have to be measured in turn, by the clock. The message says why."""


class Together:
    """`exponent` is that of `Sharing`.

    One sample of the candidate is taken alone. It warms the checkout up, shows how many cores the code would
    use, and gives the resources, the metrics and the guards' readings, which sharing a core would distort.
    """

    pairing: Pairing = "together"

    def __init__(self, checkouts: CheckoutPair, exponent: int) -> None:
        self._checkouts, self._exponent = checkouts, exponent
        self._in_turn = InTurn(checkouts, 0.0, cold=())
        self._alone: Sample | None = None
        # For each pair: how much more the candidate waited, and how much less CPU it used.
        self._waits: list[float] = []
        self._savings: list[float] = []
        # For each pair that shared one stretch: the candidate's gain, and how much more of the core it had.
        self._gains: list[float] = []
        self._advantages: list[float] = []

    def sample(self, side: Side, seed: int) -> Sample:
        return self._in_turn.sample(side, seed)

    def pair(self, first: Side, seed: int) -> dict[Side, Sample]:
        """Raises NotComparable."""
        checkouts = self._checkouts
        if self._alone is None:
            self._alone = self._look_at_each_alone()
        done = run_both(checkouts, first, seed)
        if not (done["best"].usage and done["candidate"].usage and done["best"].ok and done["candidate"].ok):
            if not done["candidate"].ok:  # If the fault lies in this seed's input, it shows alone too.
                self._in_turn.sample("candidate", seed)
            raise NotComparable("the two could not run at once")
        best, candidate = done["best"].usage, done["candidate"].usage
        self._waits.append((candidate.waiting_s - best.waiting_s) / best.cpu_s)
        self._savings.append(1 - candidate.cpu_s / best.cpu_s)
        if len(self._waits) > 1 and min(self._waits) > _CLEAR_SHIFT:
            raise NotComparable("it waits more than the best")
        samples = self._unshared(
            {side: checkouts.read(side, seed, done[side]) for side in _SIDES}, best, candidate
        )
        steady = {text for text, each in checkouts.setup.guards.items() if each.steady}
        alone = self._alone
        guards = alone.guards | {
            text: each for text, each in samples["candidate"].guards.items() if text in steady
        }
        candidate_alone = replace(samples["candidate"], resources=alone.resources, metrics=alone.metrics)
        return samples | {"candidate": replace(candidate_alone, guards=guards, objectives=alone.objectives)}

    def confirm(self, *, won: bool) -> None:
        """Raises NotComparable if a change in waiting, or in the share of the core, could turn the result."""
        if not self._waits:
            return
        # On a busy machine a few pairs can show a wait by chance, and measuring in turn would then lose the gain.
        while won and len(self._waits) < _MOST_PAIRS_ON_WAITING and self._wait_is_in_doubt():
            self.pair(random.choice(_SIDES), fresh_seed())
        saving = median(self._savings)
        if won and median(self._waits) > self._harmless_wait:
            raise NotComparable("it waits more than the best")
        if won and self._gains and median(self._advantages) > max(2 * _JITTER, median(self._gains) / 2):
            raise NotComparable("it takes more of a shared core than the best")
        if not won and len(self._waits) > 1 and max(self._waits) < -max(4 * _JITTER, -saving):
            raise NotComparable("it waits less than the best")

    @property
    def _harmless_wait(self) -> float:
        return max(_JITTER, median(self._savings) / 2)

    def _wait_is_in_doubt(self) -> bool:
        return min(self._waits) <= self._harmless_wait < median(self._waits)

    def _look_at_each_alone(self) -> Sample:
        checkouts, solo = self._checkouts, self._checkouts.solo
        trees = {side: checkouts.tree(side) for side in _SIDES}
        for side in _SIDES:
            if side == "candidate" or trees[side] not in solo or not checkouts.checkout(side).tested:
                if checkouts.setup.config.by_products and not checkouts.check.build:
                    self._in_turn.sample(side, fresh_seed())  # It may build, and on several cores.
                sample = self._look_alone(side)
                solo[trees[side]] = sample.usage
        best, candidate = (solo[trees[side]] for side in _SIDES)
        if shared_uses(candidate, checkouts.setup.config):
            raise NotComparable("it uses something outside its checkout")
        extra_threads = abs(threads(candidate) - threads(best))
        if (
            max(each.cpu_s / each.wall_s for each in (best, candidate)) > _MOST_CORES
            or extra_threads > _MOST_EXTRA_THREADS
        ):
            raise NotComparable("one of the two uses several cores, or mostly waits")
        return sample

    def _look_alone(self, side: Side) -> Sample:
        try:
            if self._checkouts.prepare(side, fresh_seed()) and self._checkouts.check.guards:
                self._checkouts.run(side, fresh_seed())  # A first run compiles, which a guard would see.
            return self._checkouts.run(side, fresh_seed(), look=True)
        except Failure:
            if side == "candidate":
                raise
            raise NotComparable("the best failed") from None

    def _unshared(self, samples: dict[Side, Sample], best: Usage, candidate: Usage) -> dict[Side, Sample]:
        """The samples, with the scores that they would have had with the core to themselves."""
        stretches, values = [stretch(best), stretch(candidate)], [score_of(samples[side]) for side in _SIDES]
        printed = self._exponent and not self._checkouts.check.timed and min(values) > 0
        # A printed time covers only part of a process. Over that part, two busy sides have equal turns, and the
        # difference between their whole stretches is noise.
        if printed and all(each.waiting_s <= _NO_WAITING * each.cpu_s for each in (best, candidate)):
            self._gains.append(self._exponent * math.log(values[0] / values[1]))
            self._advantages.append(math.log(stretches[0] / stretches[1]))
            stretches = [geometric_mean(stretches)] * 2
        return {
            side: unshared(samples[side], factor, self._exponent)
            for side, factor in zip(_SIDES, stretches, strict=True)
        }


def run_both(checkouts: CheckoutPair, first: Side, seed: int) -> dict[Side, Completed]:
    order = _SIDES if first == "best" else _SIDES[::-1]
    for side in order:
        checkouts.prepare(side, seed)

    def run(side: Side, core: int, peer: socket.socket) -> Completed:
        # This thread alone, and so the sandbox and the meter. Linux weighs a session by where it has lately run,
        # so a side that started on another core would get shorter turns on this one.
        os.sched_setaffinity(0, [core])
        with peer:  # Once it is closed, the other side no longer waits for this one.
            return checkouts.run_metered(side, seed, SharedCore(core, peer.fileno()))

    for _ in range(MOST_TAKES):
        core, peers = random.choice(sorted(os.sched_getaffinity(0))), socket.socketpair()
        with checkouts.seconds.step("samples"), ThreadPoolExecutor(2) as pool:
            started = [pool.submit(run, side, core, peer) for side, peer in zip(order, peers, strict=True)]
            try:
                done = {side: each.result() for side, each in zip(order, started, strict=True)}
            except KeyboardInterrupt:
                checkouts.cancel.set()
                raise
        if not any(each.suspended for each in done.values()):
            break
    return done
