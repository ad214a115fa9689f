"""Which changes are to be merged, and what the user must know about them first. The run's Summary decides."""

from dataclasses import dataclass, field

from autoimprove.errors import EXIT_DID_NOT_HOLD, AutoimproveError, NotReady, UsageError
from autoimprove.journal.experiment import Experiment
from autoimprove.journal.state import RunState
from autoimprove.merge.changes import Step, require_commit, steps_to
from autoimprove.objectives.summary import Summary
from autoimprove.system.git import Repository
from autoimprove.text import one_line

_FORCE = "To take it anyway, add --force."


class DidNotHold(AutoimproveError):
    exit_code = EXIT_DID_NOT_HOLD


@dataclass(frozen=True)
class Selection:
    steps: list[Step]
    warnings: list[str] = field(default_factory=list)
    # One experiment was asked for by its id.
    picked: bool = False


def select_kept(
    repo: Repository, state: RunState, summary: Summary, through: Experiment | None, *, force: bool
) -> Selection:
    """The kept changes, to the last or as far as `through`, which may be a member of the front."""
    if through and through not in state.kept:
        return _front_member(repo, state, summary, through, force)
    if not state.kept:
        return Selection([])
    last = through or state.kept[-1]
    warnings = require_holding(summary, last, force=force)
    if last is state.kept[-1]:
        said = {"flagged", *(each.kind for each in summary.doubts)}
        warnings += [each.text for each in summary.caveats if each.kind not in said]
    elif last.id != summary.last_holding:
        warnings.append(f"The result as far as #{last.id} has not been verified by itself.")
    return Selection(steps_to(repo, state, last), warnings)


def select_one(
    repo: Repository, state: RunState, summary: Summary, experiment: Experiment, *, force: bool
) -> Selection:
    if not experiment.commit:
        raise UsageError(
            f"Experiment {experiment.id} left no change to apply. {verdict(experiment)}",
            "See `autoimprove log` for the others.",
        )
    require_commit(repo, experiment.commit)
    if experiment in state.kept:
        warnings = require_holding(summary, experiment, force=force)
        if experiment is not state.kept[0]:
            warnings.append(
                f"This is the change of #{experiment.id} alone, and it was judged on top of earlier ones. "
                f"To take those too: autoimprove apply --through {experiment.id}"
            )
        return Selection(steps_to(repo, state, experiment)[-1:], warnings, picked=True)
    if experiment.status == "rejected" and not force:
        raise NotReady(
            f"Experiment {experiment.id} broke a rule, so nothing was changed. {verdict(experiment)}",
            f"Read it with `autoimprove show {experiment.id}`. {_FORCE}",
        )
    warnings = _require_sound(summary, experiment, force)
    if experiment.kept:
        warnings.append(
            f"#{experiment.id} was kept on an earlier night, and has not been judged on this base."
        )
    else:
        warnings.append(f"#{experiment.id} was not kept. {verdict(experiment)}")
    step = Step(experiment, experiment.parent or f"{experiment.commit}^", experiment.commit)
    return Selection([step], warnings, picked=True)


def require_holding(summary: Summary, last: Experiment, *, force: bool) -> list[str]:
    """The warnings about a result that ends with `last`. Raises DidNotHold if it failed, unless that is forced."""
    doubts = [each.text for each in summary.doubts]
    if last.id in summary.holding and last.id not in summary.disproved:
        return doubts
    failure = summary.failure or f"The result as far as #{last.id} failed a later check"
    if force:
        return [f"{failure}.", *doubts]
    remedy = f"`autoimprove verify` checks it again. {_FORCE}" if summary.alarm else _FORCE
    if summary.holding and last.id not in summary.holding:
        remedy = f"For the part that holds, run `autoimprove apply --through {summary.holding[-1]}`. {_FORCE}"
    raise DidNotHold(f"{failure}, so nothing was changed.", remedy)


def verdict(experiment: Experiment) -> str:
    reason = one_line(experiment.reason, 300).rstrip(".")
    return f"Its verdict was `{experiment.status}`" + (f": {reason}." if reason else ".")


def _front_member(
    repo: Repository, state: RunState, summary: Summary, member: Experiment, force: bool
) -> Selection:
    """With all that it was built on, kept or not."""
    is_disproved = member.id in summary.disproved and bool(member.objectives)
    if not (member.id in summary.front or is_disproved):
        what = "is not among today's kept changes" if member.kept else "was not kept"
        raise UsageError(
            f"Experiment {member.id} {what}, so no result ends with it.",
            f"For its change alone, run `autoimprove apply {member.id}`.",
        )
    warnings = _require_sound(summary, member, force) or [
        f"#{member.id} is on the front, but is not the best, "
        f"so it has not been verified: autoimprove verify {member.id}"
    ]
    return Selection(steps_to(repo, state, member), warnings)


def _require_sound(summary: Summary, experiment: Experiment, force: bool) -> list[str]:
    """For an experiment that is not among the kept ones."""
    if experiment.id in summary.withdrawn:
        failure = f"#{experiment.id} was withdrawn: {one_line(experiment.reason, 300).rstrip('.')}"
    elif experiment.id in summary.disproved:
        failure = f"#{experiment.id}, or a change that it is built on, failed a later check"
        failure += f". {summary.failure}" if summary.failure else ""
    else:
        return []
    if not force:
        raise DidNotHold(f"{failure}. Nothing was changed.", _FORCE)
    return [f"{failure}."]
