"""What to do next. A command is given only if it would work on the user's branch as it is now."""

import shlex
from typing import NamedTuple

from autoimprove.text import one_line
from autoimprove.ui.view import View


class Step(NamedTuple):
    command: str
    purpose: str


_RESUME = {
    "target": "go on, after moving `target` in improve.md",
    "stuck": "go on, after adding a hint under Instructions",
    "stopped": "go on from here",
    "provider_failed": "go on, once the provider works again",
}
_REPORT = Step("autoimprove report", "see every experiment in a browser")
_STOP = Step("autoimprove stop", "end and verify")


def next_steps(view: View) -> list[Step]:
    return [step._replace(command=view.addressed(step.command)) for step in _steps(view)]


def applying(view: View) -> Step | None:
    """The command that takes whatever holds. None if nothing does, or if it would bring nothing or conflict."""
    step = _applying(view)
    return step and step._replace(command=view.addressed(step.command))


def taking_member(view: View, member: int) -> Step | None:
    """The same for a member of the front."""
    if not view.arrival.lacks(member) or member in view.arrival.blocked:
        return None
    command = _on_users_branch(view, f"autoimprove apply --through {member}")
    return Step(view.addressed(command), f"bring it to {_branch(view)}")


def _steps(view: View) -> list[Step]:
    state = view.state
    if state.self_reported:
        return [Step(f"autoimprove verify {state.branch}".strip(), "measure the claimed gain"), _REPORT]
    if state.stepping:
        return [Step("autoimprove next", "print the next brief"), _STOP]
    if state.state == "running":
        return [Step("autoimprove watch", "follow it live"), _STOP]
    if state.state == "interrupted":
        return [Step(_resume_command(view), "go on where it left off"), _REPORT]
    return [*([_REPORT] if state.experiments else []), *_taking(view), *_going_on(view)]


def _applying(view: View) -> Step | None:
    holding = view.summary.holding
    if view.state.self_reported or view.arrival.conflicts or not any(map(view.arrival.lacks, holding)):
        return None
    if view.summary.holds:
        return Step(_on_users_branch(view, "autoimprove apply"), f"bring the kept changes to {_branch(view)}")
    command = _on_users_branch(view, f"autoimprove apply --through {holding[-1]}")
    return Step(command, f"take what was kept up to #{holding[-1]}")


def _taking(view: View) -> list[Step]:
    summary, step = view.summary, _applying(view)
    if summary.alarm and not summary.holding and not view.objective.iterates:
        return [Step("autoimprove verify", "test and measure it again")]
    if not (step and summary.holds):
        return [step] if step else []
    steps = [Step("autoimprove show", "read the whole change")]
    steps += [Step(f"autoimprove show {each}", "read a flagged change") for each in summary.flagged[:1]]
    if view.objective.scored and not summary.verified:
        steps.append(Step("autoimprove verify", "measure it with fresh runs"))
    steps.append(step)
    if view.arrival.has_remote and not summary.doubts:
        steps.append(Step(_on_users_branch(view, "autoimprove pr"), "or open a pull request"))
    return steps


def _going_on(view: View) -> list[Step]:
    state = view.state
    if view.summary.done:
        return []
    if view.objective.iterates:
        return [Step("autoimprove log", f"see why each {view.objective.noun} fell short")]
    if state.stop_reason in ("cost", "budget") and state.stop_detail:  # The fleet's limit, not improve.md's.
        return [Step("autoimprove fleet start", "go on, with a new allowance from the fleet")]
    if state.stop_reason in _RESUME:
        return [Step(_resume_command(view), _RESUME[state.stop_reason])]
    if state.mode == "step":
        return [Step(_resume_command(view), f"go on, after raising `{state.stop_reason}` in improve.md")]
    again = _on_users_branch(view, f"{_resume_command(view)} --again")
    if view.arrival.conflicts:
        return [Step(again, f"go on from {_branch(view)}, and have the agent redo what conflicts")]
    return [Step(again, "go on for another night")]


def _resume_command(view: View) -> str:
    state = view.state
    command = "autoimprove start" if state.mode == "step" else "autoimprove"
    if state.setup and state.setup.spec_path != "improve.md":
        return f"{command} {shlex.quote(state.setup.spec_path)}"
    return command


def _on_users_branch(view: View, command: str) -> str:
    return (
        f"git switch {shlex.quote(view.arrival.branch)} && {command}" if view.arrival.elsewhere else command
    )


def _branch(view: View) -> str:
    return one_line(view.arrival.branch) or "your branch"
