"""Which evaluator an improve.md asks for."""

from autoimprove.journal.state import RunState
from autoimprove.measure.job import Runner
from autoimprove.objectives.by_cases import ByCases
from autoimprove.objectives.evaluator import Evaluator, Verdict
from autoimprove.objectives.judged import Ask, Judged
from autoimprove.objectives.pass_fail import LocalCheck, PassFail
from autoimprove.objectives.scored import Scored
from autoimprove.spec.model import Spec
from autoimprove.system.project import Project


def evaluator_for(project: Project, spec: Spec, state: RunState, runner: Runner, ask_judge: Ask) -> Evaluator:
    setup = state.setup_for(spec)
    if spec.check.goal == "pass":
        return PassFail(LocalCheck(runner, spec.check, setup), Verdict("kept_equal", ""))
    if spec.check.judged:
        return Judged(project, spec, setup, runner, ask_judge)
    return (ByCases if setup.cases else Scored)(project, spec, state, runner)
