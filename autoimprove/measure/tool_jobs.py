"""The work behind an agent's `test` and `exec` tools."""

from dataclasses import dataclass

from autoimprove.execute import process
from autoimprove.execute.completed import Completed
from autoimprove.measure.checkout_pair import CheckoutPair, fresh_seed
from autoimprove.measure.job import CheckJob, Context, Job
from autoimprove.measure.same import require_same
from autoimprove.measure.sample import Failure
from autoimprove.measure.seeds import VARIABLE


@dataclass(frozen=True, kw_only=True)
class RunTests(CheckJob[None]):
    """All that a candidate has to pass before it is measured."""

    def perform(self, checkouts: CheckoutPair, context: Context) -> None:
        checkouts.require_size()
        checkouts.test("candidate", fresh_seed())
        if self.check.same and not checkouts.is_baseline("candidate"):
            require_same(checkouts)


@dataclass(frozen=True, kw_only=True)
class RunCommand(Job[Completed]):
    pool = "x"

    command: str

    def perform(self, checkouts: CheckoutPair, context: Context) -> Completed:
        checkouts.build("candidate", seed := fresh_seed())
        checkout = checkouts.checkout("candidate")
        try:
            env = {VARIABLE: str(seed)}
            return checkout.run(process.bash(self.command), role="tool", env=env, cancel=context.cancel)
        finally:
            checkout.sweep()

    def failed(self, failure: Failure) -> Completed:
        return Completed(1, "", f"{failure.reason}\n{failure.output}", 0.0)
