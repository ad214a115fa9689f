"""`goal: pass`: a closed loop, which ends once its commands succeed."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, ClassVar

from autoimprove.journal.state import RunState
from autoimprove.objectives.figures import Figure
from autoimprove.objectives.objective import Objective, Use
from autoimprove.objectives.standing import Standing
from autoimprove.objectives.summary import Doubt, Summary
from autoimprove.spec.goal import Stop
from autoimprove.text import count

if TYPE_CHECKING:
    from autoimprove.measure.job import Runner
    from autoimprove.objectives.evaluator import Ask, Evaluator
    from autoimprove.spec.model import Spec
    from autoimprove.system.project import Project

_STATUS_NAMES = {"kept": "passed", "kept_equal": "still fails"}


class Passing(Objective):
    iterates = True
    noun = "iteration"
    refusals: ClassVar[Mapping[Use, tuple[str, str]]] = {
        "finalize": (
            "With `goal: pass` the changes pass only as a whole, so there is nothing to split.",
            "Take them with `autoimprove apply`.",
        ),
        "retry": (
            "Nothing was measured in this run, so there is nothing to retry.",
            "See `autoimprove log`.",
        ),
        "verify": ("With `goal: pass` there is no gain to verify.", "Run `autoimprove` to try the command."),
        "step": (
            "Step mode needs a score, and this is `goal: pass`.",
            "Run it as a closed loop, which launches an agent of its own: autoimprove run FILE --detach",
        ),
        "cluster": ("--cluster has nothing to measure under `goal: pass`.", "Remove the flag."),
        "export": (
            "A program.md needs a command that prints a score, not `goal: pass`.",
            "Run it with `autoimprove` itself.",
        ),
    }

    def evaluator(
        self, project: "Project", spec: "Spec", state: RunState, runner: "Runner", ask_judge: "Ask"
    ) -> "Evaluator":
        from autoimprove.journal.verdict import Verdict
        from autoimprove.objectives.pass_fail import LocalCheck, PassFail

        return PassFail(LocalCheck(runner, spec.check, state.setup_for(spec)), Verdict("kept_equal", ""))

    def reached(self, state: RunState, rules: Stop) -> bool:
        # An iteration that still fails is carried forward as `kept_equal`.
        return any(each.status == "kept" for each in state.kept) or _passed(state)

    def status_name(self, status: str) -> str:
        return _STATUS_NAMES.get(status) or super().status_name(status)

    def stop_words(self, reason: str) -> str:
        return "the command passed" if reason == "target" else super().stop_words(reason)

    def method(self, state: RunState) -> str:
        return "The command's exit status alone decided, and each iteration built on the one before."

    def summary(self, state: RunState) -> Summary:
        summary = super().summary(state)
        if _passed(state):
            return replace(summary, done=True)
        return replace(summary, failure=summary.failure or "The command has not passed", holding=())

    def _figures(
        self, state: RunState, standing: Standing, doubts: list[Doubt]
    ) -> tuple[Figure, Figure | None]:
        tries = f"after {count(len(state.experiments), self.noun)}"
        if not state.stop_reason:
            return Figure("Result", "Not passing yet", tries), None
        if _passed(state) and not standing.failure:
            return Figure("Result", "Passed", tries, "good"), None
        return Figure("Result", "Did not pass", tries, "bad"), None


def _passed(state: RunState) -> bool:
    return state.stop_reason == "target"
