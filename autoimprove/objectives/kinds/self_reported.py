"""The results of an exported program.md: the agent's own figures, which no engine measured."""

from collections.abc import Mapping
from typing import ClassVar

from autoimprove.journal.experiment import Experiment
from autoimprove.journal.state import RunState
from autoimprove.objectives.figures import Figure, amount, joined
from autoimprove.objectives.kinds.score import Score
from autoimprove.objectives.objective import Use, nothing_kept
from autoimprove.objectives.standing import Standing
from autoimprove.objectives.summary import Doubt

LABEL = "self-reported"


class SelfReported(Score):
    refusals: ClassVar[Mapping[Use, tuple[str, str]]] = {
        "retry": ("Nothing was measured in this run, so there is nothing to retry.", "See `autoimprove log`.")
    }

    def tag(self, experiment: Experiment) -> str:
        return LABEL

    def basis(self, state: RunState) -> str:
        return LABEL

    def method(self, state: RunState) -> str:
        return "Self-reported: the agent wrote these results itself, and no engine measured them."

    def _doubts(self, state: RunState, standing: Standing) -> list[Doubt]:
        remedy = f"Measure it: autoimprove verify {state.branch}".strip()
        return [Doubt("self_reported", "The agent reported these figures itself.", remedy)]

    def _unfinished(self, state: RunState, standing: Standing) -> list[Doubt]:
        return []

    def _figures(
        self, state: RunState, standing: Standing, doubts: list[Doubt]
    ) -> tuple[Figure, Figure | None]:
        if not state.kept:
            start = "" if state.baseline_score is None else f"baseline {amount(state, state.baseline_score)}"
            return nothing_kept(state, joined(LABEL, start)), None
        why = "the agent's own figures, which nothing has checked"
        return self._so_far(state, "Self-reported", why), None
