"""Ways to measure. A new one is a module with a class like this, named in `method_for`."""

from typing import Protocol

from autoimprove.execute.meter import can_pin
from autoimprove.journal.verdict import Pairing
from autoimprove.measure.checkout_pair import CheckoutPair
from autoimprove.measure.in_turn import InTurn
from autoimprove.measure.sample import Sample
from autoimprove.measure.together import Together
from autoimprove.stats.evidence import Side


class Method(Protocol):
    """Takes samples in a staged pair of checkouts. Raises Failure."""

    pairing: Pairing

    def sample(self, side: Side, seed: int) -> Sample: ...

    def pair(self, first: Side, seed: int) -> dict[Side, Sample]:
        """Both sides with one seed. A coin has chosen which starts."""

    def confirm(self, *, won: bool) -> None:
        """Raise NotComparable if the pairs so far cannot be trusted to show that result."""


def method_for(checkouts: CheckoutPair, run_s: float = 0.0, *, in_turn: bool = False) -> Method:
    """`run_s` is about how long one execution takes."""
    if (sharing := checkouts.setup.sharing) and not (in_turn or checkouts.holdout) and can_pin():
        return Together(checkouts, sharing.exponent)
    return InTurn(checkouts, run_s)
