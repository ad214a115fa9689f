"""`score: judge`: a model decides, and nothing is measured."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, ClassVar

from autoimprove.journal.experiment import Experiment
from autoimprove.journal.state import RunState
from autoimprove.objectives.figures import Figure, doubt, joined
from autoimprove.objectives.objective import Objective, Use, nothing_kept
from autoimprove.objectives.standing import Standing
from autoimprove.objectives.summary import Doubt
from autoimprove.text import count

if TYPE_CHECKING:
    from autoimprove.measure.job import Runner
    from autoimprove.objectives.evaluator import Ask, Evaluator
    from autoimprove.spec.model import Check, Spec
    from autoimprove.system.project import Project

LABEL = "model-judged"


class Judge(Objective):
    asks_judge = True
    unmeasured = LABEL
    refusals: ClassVar[Mapping[Use, tuple[str, str]]] = {
        "export": (
            "A program.md needs a command that prints a score, not `score: judge`.",
            "Run it with `autoimprove` itself.",
        )
    }

    def evaluator(
        self, project: "Project", spec: "Spec", state: RunState, runner: "Runner", ask_judge: "Ask"
    ) -> "Evaluator":
        from autoimprove.objectives.by_judge import ByJudge

        return ByJudge(project, spec, state.setup_for(spec), runner, ask_judge)

    def aim(self, check: "Check") -> str:
        return (
            "A separate model will compare the old and new versions against the instructions, without seeing "
            "your reasoning. The change is kept only if it clearly prefers the new one."
        )

    def tag(self, experiment: Experiment) -> str:
        return LABEL if experiment.kept or experiment.status == "discarded" else ""

    def reason_of(self, experiment: Experiment) -> str:
        return experiment.reason.removeprefix(f"{LABEL}: ")

    def basis(self, state: RunState) -> str:
        return LABEL

    def method(self, state: RunState) -> str:
        return "Model-judged: a separate model compared old and new, blind and in both orders."

    def _doubts(self, state: RunState, standing: Standing) -> list[Doubt]:
        reason = "The result is model-judged: nothing was measured."
        return [Doubt("model_judged", reason, "Read it yourself: autoimprove show")]

    def _figures(
        self, state: RunState, standing: Standing, doubts: list[Doubt]
    ) -> tuple[Figure, Figure | None]:
        if not state.kept:
            return nothing_kept(state, LABEL), None
        if (verified := standing.found.verified) and not verified.holds:
            return Figure("Verification", "Did not hold", joined(LABEL, doubt(state, verified)), "bad"), None
        kept = f"{count(len(state.kept), 'change')} kept"
        return Figure("Model-judged", kept, "a model preferred each; nothing was measured", "caution"), None
