"""Measuring one side after the other."""

from collections.abc import Sequence

from autoimprove.journal.verdict import Pairing
from autoimprove.measure.checkout_pair import CheckoutPair, fresh_seed
from autoimprove.measure.sample import Failure, Sample
from autoimprove.measure.sharing import never_waits, stretch, threads, unshared
from autoimprove.stats.evidence import Side

# Beyond this stretch, other programs had the core for a good part of the time.
_CROWDED = 1.15
_ONE_THREAD = 1.03


class InTurn:
    """The `cold` sides may not have run yet."""

    pairing: Pairing = "in-turn"

    def __init__(
        self, checkouts: CheckoutPair, run_s: float, *, cold: Sequence[Side] = ("candidate",)
    ) -> None:
        self._checkouts = checkouts
        self._run_s = run_s
        self._cold: set[Side] = {"best", "candidate"} if checkouts.shared and cold else set(cold)

    def pair(self, first: Side, seed: int) -> dict[Side, Sample]:
        order: tuple[Side, Side] = ("best", "candidate") if first == "best" else ("candidate", "best")
        samples = {side: self.sample(side, seed) for side in order}
        sharing = None if self._checkouts.holdout else self._checkouts.setup.sharing
        return _without_neighbours(samples, sharing.exponent) if sharing else samples

    def sample(self, side: Side, seed: int) -> Sample:
        try:
            self._prepare(side, seed)
            return self._checkouts.run(side, seed)
        except Failure as failure:
            if side == "candidate":
                raise
            reason = f"the code it was compared with failed: {failure.reason}"
            raise Failure("error", reason, failure.completed) from None

    def confirm(self, *, won: bool) -> None:
        """The clock has no blind spot."""

    def _prepare(self, side: Side, seed: int) -> None:
        checkouts = self._checkouts
        if untried := checkouts.prepare(side, seed):
            self._cold.add(side)
        if side in self._cold:
            # Two sides that take turns in the same files build anew at each turn.
            others: set[Side] = {"best", "candidate"} if checkouts.shared else self._cold
            self._cold = others - {side}
            if checkouts.needs_warm_up(self._run_s, untried=untried):
                checkouts.run(side, fresh_seed())  # Not with `seed`, whose answers it could remember.


def _without_neighbours(samples: dict[Side, Sample], exponent: int) -> dict[Side, Sample]:
    """On a crowded machine, the clock mostly shows how long each side stood in line for a core.

    That time is taken out where it is all that the clock adds: with one thread on each side, which never waits.
    """
    usages = {side: each.usage for side, each in samples.items() if each.usage}
    plain = all(never_waits(each) and threads(each) <= _ONE_THREAD for each in usages.values())
    if not plain or max(map(stretch, usages.values())) < _CROWDED:
        return samples
    return {side: unshared(samples[side], stretch(usage), exponent) for side, usage in usages.items()}
