"""A kind of goal. Whatever differs between the kinds is asked of this, so no caller needs to know which it has."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, ClassVar, Literal

from autoimprove.errors import UsageError
from autoimprove.journal.experiment import Experiment
from autoimprove.journal.state import RunState
from autoimprove.objectives.caveats import caveats
from autoimprove.objectives.figures import Figure
from autoimprove.objectives.front import front
from autoimprove.objectives.movement import movements
from autoimprove.objectives.standing import Standing, standing_of
from autoimprove.objectives.summary import Doubt, Summary
from autoimprove.spec.goal import Stop

if TYPE_CHECKING:  # `status` reads a summary, and must start without these.
    from autoimprove.measure.job import Runner
    from autoimprove.objectives.evaluator import Ask, Evaluator
    from autoimprove.spec.model import Check, Spec
    from autoimprove.system.project import Project

Use = Literal["finalize", "retry", "verify", "step", "cluster", "export"]

_STOP_REASONS = {
    "rounds": "it used all its rounds",
    "target": "it reached the target",
    "stale": "too many experiments in a row kept nothing",
    "budget": "its time ran out",
    "cost": "it reached the cost limit",
    "stuck": "the agent was stuck",
    "stopped": "it was asked to stop",
    "provider_failed": "the provider failed",
}


class Objective(ABC):
    """It holds no state. A new kind is a subclass in kinds/, named in choose.py."""

    # Whether there are scores to show.
    scored: ClassVar[bool] = False
    # Whether the commands may fail at first, and a candidate that still fails is carried forward.
    iterates: ClassVar[bool] = False
    # Whether its evaluator puts questions to a model.
    asks_judge: ClassVar[bool] = False
    noun: ClassVar[str] = "experiment"
    # What stands in for the figure of a change that has none.
    unmeasured: ClassVar[str] = ""
    # The message and the remedy for each use that this kind does not have.
    refusals: ClassVar[Mapping[Use, tuple[str, str]]] = {}

    # Running.

    @abstractmethod
    def evaluator(
        self, project: "Project", spec: "Spec", state: RunState, runner: "Runner", ask_judge: "Ask"
    ) -> "Evaluator": ...

    def require(self, use: Use, file: str = "") -> None:
        """Raises UsageError. `file` is the argument that names the improve.md in a command, if it needs one."""
        if refusal := self.refusals.get(use):
            raise UsageError(refusal[0], refusal[1].replace(" FILE", file and f" {file}"))

    def reached(self, state: RunState, rules: Stop) -> bool:
        """Whether the run has got where it was meant to."""
        return False

    # Words for the agent.

    def aim(self, check: "Check") -> str:
        """What is kept."""
        return ""

    def rules(self, check: "Check", state: RunState) -> list[str]:
        """How that is decided. They stay the same all night."""
        return []

    def progress(self, state: RunState) -> list[str]:
        return []

    # Words for the user.

    def status_name(self, status: str) -> str:
        return status.replace("_", " ")

    def tag(self, experiment: Experiment) -> str:
        """What its verdict rests on, if that is not a measurement."""
        return ""

    def reason_of(self, experiment: Experiment) -> str:
        """Without what the tag says already."""
        return experiment.reason

    def stop_words(self, reason: str) -> str:
        return _STOP_REASONS.get(reason, reason)

    def basis(self, state: RunState) -> str:
        return "measured"

    @abstractmethod
    def method(self, state: RunState) -> str:
        """How the verdicts were reached."""

    # The result.

    def summary(self, state: RunState) -> Summary:
        standing = standing_of(state)
        found, lasting = standing.found, self._doubts(state, standing)
        unfinished = self._unfinished(state, standing) if state.kept else []
        lead, beside = self._figures(state, standing, [*unfinished, *lasting])
        return Summary(
            lead=lead,
            beside=beside,
            basis=self.basis(state),
            method=self.method(state),
            verified=found.verified,
            holdout=found.holdout,
            headline=standing.headline,
            benchmarks=found.benchmarks,
            failure=standing.failure,
            alarm=standing.alarm,
            holding=standing.holding,
            last_holding=found.last_holding,
            disproved=tuple(sorted(standing.disproved)),
            done=False,
            doubts=(*unfinished, *lasting) if state.kept else (),
            unverified=self.scored and bool(lasting),
            caveats=tuple(caveats(state, standing)),
            moved=tuple(movements(state, found)),
            flagged=tuple(each.id for each in state.kept if each.flags),
            withdrawn=tuple(sorted(state.withdrawn)),
            front=tuple(front(state, standing)),
        )

    @abstractmethod
    def _figures(
        self, state: RunState, standing: Standing, doubts: list[Doubt]
    ) -> tuple[Figure, Figure | None]:
        """The summary's `lead` and `beside`."""

    def _doubts(self, state: RunState, standing: Standing) -> list[Doubt]:
        """Those that finishing the run does not lift."""
        return []

    def _unfinished(self, state: RunState, standing: Standing) -> list[Doubt]:
        return []


def nothing_kept(state: RunState, detail: str) -> Figure:
    return Figure("Result", "Nothing kept" if state.stop_reason else "Nothing kept yet", detail)
