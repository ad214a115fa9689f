"""Getting a `retry` to its run, whichever mode that is in, and whether or not its engine is alive."""

import time
from collections.abc import Sequence
from contextlib import closing, suppress

from autoimprove.clients.step.steps import Steps
from autoimprove.engine import rejudge, resuming
from autoimprove.engine.finishing import finish
from autoimprove.engine.housekeeping import recover
from autoimprove.engine.judge import Readers
from autoimprove.engine.run import Parts, Run
from autoimprove.errors import AutoimproveError, Cancelled, UsageError
from autoimprove.journal.file import load_state
from autoimprove.journal.state import RunState
from autoimprove.objectives.choose import objective_of
from autoimprove.providers.registry import load_providers
from autoimprove.readiness.plan import Preparer
from autoimprove.readiness.waiting import context_for, if_slow
from autoimprove.spec.model import Spec
from autoimprove.system import inbox
from autoimprove.system.checkout_removal import remove_workspaces
from autoimprove.system.files import read_json
from autoimprove.system.store import Store

_STEP_WAIT_S = 90.0


def retry(preparer: Preparer, state: RunState, ids: Sequence[int], most_runs: int | None) -> int:
    """Returns the id of the new experiment."""
    objective_of(state).require("retry")
    project, store, dialog = preparer.project, preparer.project.store, preparer.dialog
    rejudge.require_retryable([state.by_id[each] for each in ids])
    if state.stepping:
        with Steps(project, _STEP_WAIT_S, dialog.say).idle_run() as step_run:
            return step_run.retry(ids, most_runs).id
    with if_slow(dialog, "Judging it again"):
        decided = _by_the_live_run(store, ids, most_runs)
    return decided or _on_our_own(preparer, ids, most_runs)


def _by_the_live_run(store: Store, ids: Sequence[int], most_runs: int | None) -> int | None:
    """None if no engine is alive, or if it ended first."""
    request = inbox.post(store, rejudge.KIND, {"ids": ids, "runs": most_runs})
    try:
        while store.is_locked() and request.exists():
            time.sleep(0.1)
        answer = read_json(rejudge.answer_to(request), {})
    finally:
        request.unlink(missing_ok=True)
        rejudge.answer_to(request).unlink(missing_ok=True)
    if "error" in answer:
        raise UsageError(answer["error"], answer["remedy"])
    decided: int | None = answer.get("id")
    return decided


def _on_our_own(preparer: Preparer, ids: Sequence[int], most_runs: int | None) -> int:
    project, dialog = preparer.project, preparer.dialog
    with project.store.lock():
        state = load_state(project.store)
        assert state
        spec, earlier_best = resuming.confirmed(preparer, state), state.best_commit
        resuming.require_same_settings(spec, state)
        recover(project)
        with closing(Run(project, spec, state, _readers(spec).added_to(Parts()))) as run:
            try:
                checked = resuming.check(run, state.best_commit, context_for(dialog))
                resuming.adopt_best(run, checked, dialog, recalibrated=False)
                experiment = rejudge.rejudge(run, ids, most_runs)
            except Cancelled:
                if run.ended:
                    raise AutoimproveError(
                        run.ended[1], "Run the same command once it works again."
                    ) from None
                raise
            run.sync_branch()
            if state.stop_reason and state.best_commit != earlier_best:
                dialog.say("The best has changed, so the gain is verified again.")
                run.end(state.stop_reason, state.stop_detail)
                finish(run)
        remove_workspaces(project)
    return experiment.id


def _readers(spec: Spec) -> Readers:
    """A change gets the review that it would have had in the run, if the agent is still there to give it."""
    if not spec.agent.review:
        with suppress(AutoimproveError):
            proposer = load_providers(spec.agent, cost_cap=False)[0]
            if proposer.reviews_by_default:
                return Readers.load(spec, cost_cap=False, proposer=proposer)
    return Readers.load(spec, cost_cap=False)
