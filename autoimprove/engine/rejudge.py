"""`autoimprove retry`: judging dropped experiments again, on today's best, alone or combined."""

import threading
from collections.abc import Sequence
from pathlib import Path

from autoimprove.agent.joining import join
from autoimprove.agent.provider import Proposal
from autoimprove.engine.run import Run
from autoimprove.errors import UsageError
from autoimprove.journal.experiment import Experiment
from autoimprove.search.strategy import Task
from autoimprove.system import inbox
from autoimprove.system.files import write_json

KIND = "retry"


def require_retryable(experiments: Sequence[Experiment]) -> None:
    for each in experiments:
        if each.kept:
            raise UsageError(
                f"Experiment {each.id} was kept, so there is nothing to retry.", "See `autoimprove log`."
            )
        if each.status == "rejected" or not each.commit:
            why = "broke a rule" if each.status == "rejected" else "left no change"
            raise UsageError(
                f"Experiment {each.id} {why}, so it cannot be judged again.",
                f"See `autoimprove show {each.id}`.",
            )


def rejudge(run: Run, ids: Sequence[int], most_runs: int | None) -> Experiment:
    """Raises UsageError, with nothing recorded, if the changes do not fit on the best."""
    members, best = tuple(run.state.by_id[each] for each in ids), run.state.best_commit
    candidate, joined = join(run.project, run.state, members, best)
    if left_out := [each for each in members if each not in joined]:
        raise UsageError(
            f"The change of experiment {left_out[0].id} conflicts with the "
            f"best{' or the others' * (len(ids) > 1)}, or is in it already.",
            f"To have the agent make it again: autoimprove hint 'Try the idea of #{left_out[0].id} again'",
        )
    candidate = run.judging.under_the_rules(candidate, run.briefs.scope)
    pending = run.ask(0, task=Task(best, members, is_retry=True, most_runs=most_runs))
    pending.provider, pending.cost_usd = "retry", 0.0
    title = "; ".join(each.title for each in members)
    reasoning = "\n\n".join(filter(None, (each.reasoning for each in members)))
    try:
        return run.tell(pending, candidate, Proposal(title, reasoning))
    finally:
        run.abandon(pending)


def serve_requests(run: Run, until: threading.Event) -> None:
    """Beside the workers of a live run, so that a request need not wait for an agent."""
    while not (until.wait(0.2) or run.cancel.is_set()):
        for file, request in inbox.waiting(run.project.store, KIND):
            answer: dict[str, object]
            try:
                answer = {"id": rejudge(run, request["ids"], request["runs"]).id}
            except UsageError as error:
                answer = {"error": error.message, "remedy": error.remedy}
            write_json(answer_to(file), answer)
            file.unlink(missing_ok=True)


def answer_to(request: Path) -> Path:
    return request.with_suffix(".answer")
