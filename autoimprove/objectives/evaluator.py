"""Ways to decide whether a candidate is better. Each kind of goal makes its own."""

from collections.abc import Callable
from typing import Protocol

from autoimprove.journal.verdict import Fault, Verdict, Verification
from autoimprove.measure.job import Context

# Puts a question to a model. Returns its answer, or None once the cost cap is reached.
Ask = Callable[[str, Context], str | None]


class BestMoved(Exception):
    """The reference is no longer the best, so what the journal knows of the best does not apply to it."""


class Void(Verdict, frozen=True):
    """The best has left its record, so nothing could be held against it. The reason says how."""


class BaselineMoved(Exception):
    """The unchanged best no longer scores as it did, so something outside the code has changed. The text says how."""


class Evaluator(Protocol):
    # The file in protocols/ that tells an agent how it is judged.
    brief_template: str = "brief.md"

    @property
    def serial(self) -> bool:
        """Whether evaluations run one at a time anyway."""

    def evaluate(self, reference: str, candidate: str, context: Context) -> Verdict:
        """May raise BestMoved, before anything is run. So may `estimate`."""

    def estimate(self, reference: str, candidate: str, context: Context) -> Verdict:
        """A quick look, for an agent's `measure`. It is no verdict, and never consults a holdout or a model."""
        return self.check(candidate, context)

    def check(self, commit: str, context: Context) -> Verdict:
        """Test a commit and run it once. The status is `kept` if it can still be built on."""

    def verify(self, context: Context) -> Verification:
        return Verification()

    def shows(self, fault: Fault, commit: str, context: Context) -> Fault | None:
        """What this commit fails on, when it is checked for a fault that `verify` met."""
        return None

    def brief_values(self) -> dict[str, object]:
        """What the template needs beyond what every brief has."""
        return {}
