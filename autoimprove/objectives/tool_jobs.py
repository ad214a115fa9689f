"""The work behind an agent's `test` and `exec` tools."""

from dataclasses import dataclass

from autoimprove.execute import process
from autoimprove.execute.completed import Completed
from autoimprove.measure.checkout_pair import CheckoutPair, fresh_seed
from autoimprove.measure.job import Context, Job
from autoimprove.measure.sample import Failure
from autoimprove.objectives.checks import VerdictJob
from autoimprove.objectives.evaluator import Verdict
from autoimprove.objectives.sampling import Sampler


@dataclass(frozen=True, kw_only=True)
class RunTests(VerdictJob):
    def perform(self, checkouts: CheckoutPair, context: Context) -> Verdict:
        Sampler(checkouts, context).test()
        return Verdict("kept", "")


@dataclass(frozen=True, kw_only=True)
class RunCommand(Job[Completed]):
    pool = "x"

    command: str

    def perform(self, checkouts: CheckoutPair, context: Context) -> Completed:
        checkouts.build("candidate", seed := fresh_seed())
        checkout = checkouts.checkout("candidate")
        try:
            env = {"AUTOIMPROVE_SEED": str(seed)}
            return checkout.run(process.bash(self.command), role="tool", env=env, cancel=context.cancel)
        finally:
            checkout.sweep()

    def failed(self, failure: Failure) -> Completed:
        return Completed(1, "", f"{failure.reason}\n{failure.output}", 0.0)
