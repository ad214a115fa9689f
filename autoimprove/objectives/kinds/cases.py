"""A score whose `CASE` lines decide, case by case."""

from typing import TYPE_CHECKING

from autoimprove.journal.state import RunState
from autoimprove.objectives.kinds.score import Score
from autoimprove.objectives.standing import Standing
from autoimprove.objectives.summary import Doubt

if TYPE_CHECKING:
    from autoimprove.measure.job import Runner
    from autoimprove.objectives.evaluator import Ask, Evaluator
    from autoimprove.spec.model import Check, Spec
    from autoimprove.system.project import Project

_SEEN_CASES = Doubt(
    "seen_cases",
    "The agent saw the cases that it was scored on, so the gain may be fitted to them.",
    "Add a `holdout` with cases of its own; `autoimprove eval-init` sets some aside.",
)


class Cases(Score):
    def evaluator(
        self, project: "Project", spec: "Spec", state: RunState, runner: "Runner", ask_judge: "Ask"
    ) -> "Evaluator":
        from autoimprove.objectives.by_cases import ByCases

        return ByCases(project, spec, state, runner)

    def rules(self, check: "Check", state: RunState) -> list[str]:
        by_case = (
            f"It is judged case by case, over {len(state.baseline.case_values)} cases. "
            "It has to fix clearly more than it breaks, and six at the least. "
            "Cases that you quote do not count, and quoting more than five is rejected."
        )
        hidden = ["It has to gain on hidden cases too, so a rule for one case alone is of no use."]
        return [*super().rules(check, state), by_case, *(hidden if check.holdout else [])]

    def method(self, state: RunState) -> str:
        if state.baseline.one_shot:
            return super().method(state)
        return (
            "Each candidate was compared with the best case by case. The changes were chosen on these "
            f"{len(state.baseline.case_values)} cases, which flatters the gain on them; only a holdout does not."
        )

    def _doubts(self, state: RunState, standing: Standing) -> list[Doubt]:
        found, setup = super()._doubts(state, standing), state.setup
        has_holdout = standing.found.holdout or (setup and setup.settings.get("holdout"))
        # Cases that are drawn anew from each seed are as unseen as a holdout's.
        drawn_anew = setup and setup.cases and not setup.cases.ids
        return found if has_holdout or drawn_anew else [*found, _SEEN_CASES]

    def _remarks(self, state: RunState, *, seen: bool) -> list[str]:
        found = super()._remarks(state, seen=seen)
        return [*found, "on the cases that chose the changes"] if seen else found
