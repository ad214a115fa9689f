"""Measuring one side after the other."""

from collections.abc import Sequence
from contextlib import nullcontext

from autoimprove.journal.verdict import Pairing
from autoimprove.measure.checkout_pair import CheckoutPair, fresh_seed
from autoimprove.measure.sample import Sample, failures_of
from autoimprove.measure.sharing import without_neighbours
from autoimprove.stats.evidence import Side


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
        return without_neighbours(samples, sharing.exponent) if sharing else samples

    def sample(self, side: Side, seed: int) -> Sample:
        with failures_of("the code it was compared with") if side == "best" else nullcontext():
            self._prepare(side, seed)
            return self._checkouts.run(side, seed)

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
