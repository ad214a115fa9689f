"""An experiment between `Run.ask` and its verdict."""

from dataclasses import dataclass, field

from autoimprove.agent.candidate import Candidate
from autoimprove.agent.provider import Proposal
from autoimprove.journal.verdict import Verdict
from autoimprove.measure.seconds import Seconds
from autoimprove.search.strategy import Task
from autoimprove.system import clock


@dataclass
class PendingExperiment:
    id: int
    task: Task
    worker: int = 0
    provider: str = ""
    title: str = ""
    cost_usd: float | None = None
    # For a bundle, which needs no agent: what to hand to `Run.tell`.
    prepared: tuple[Candidate, Proposal] | None = None
    seconds: Seconds = field(default_factory=Seconds)
    started: float = field(default_factory=clock.now)


@dataclass(frozen=True)
class Attempt:
    """A candidate on its way to a verdict. An experiment has a second one if the first is repaired."""

    candidate: Candidate
    proposal: Proposal
    commit: str | None
    verdict: Verdict = field(default_factory=lambda: Verdict("error", "it was not evaluated"))
    # The commit that it was held against, and whether it met that as it was, from a line of its own.
    reference: str | None = None
    own_line: bool = False
