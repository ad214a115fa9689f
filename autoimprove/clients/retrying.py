"""Getting a `retry` to its run, whichever mode that is in, and whether or not its engine is alive."""

import time
from collections.abc import Sequence
from contextlib import closing

from autoimprove.clients.step.steps import Steps
from autoimprove.dialog import Dialog
from autoimprove.engine import rejudge, resuming
from autoimprove.engine.housekeeping import recover
from autoimprove.engine.judge import Readers
from autoimprove.engine.run import Run
from autoimprove.errors import AutoimproveError, Cancelled, UsageError
from autoimprove.journal.file import load_state
from autoimprove.journal.state import RunState
from autoimprove.readiness.waiting import context_for, if_slow
from autoimprove.system import inbox
from autoimprove.system.checkout_removal import remove_workspaces
from autoimprove.system.files import read_json
from autoimprove.system.project import Project
from autoimprove.system.store import Store

_STEP_WAIT_S = 90.0


def retry(store: Store, state: RunState, ids: Sequence[int], most_runs: int | None, dialog: Dialog) -> int:
    """Returns the id of the new experiment."""
    if state.goal == "pass" or state.self_reported:
        raise UsageError(
            "Nothing was measured in this run, so there is nothing to retry.", "See `autoimprove log`."
        )
    rejudge.require_retryable([state.by_id[each] for each in ids])
    project = Project.of(store)
    if state.stepping:
        with Steps(project, _STEP_WAIT_S, dialog.say).idle_run() as step_run:
            return step_run.retry(ids, most_runs).id
    with if_slow(dialog, "Judging it again"):
        decided = _by_the_live_run(store, ids, most_runs)
    return decided or _on_our_own(project, ids, most_runs, dialog)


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


def _on_our_own(project: Project, ids: Sequence[int], most_runs: int | None, dialog: Dialog) -> int:
    with project.store.lock():
        state = load_state(project.store)
        assert state
        spec, earlier_best = resuming.confirmed_spec(project, state, dialog), state.best_commit
        resuming.require_same_settings(spec, state)
        recover(project)
        with closing(Run(project, spec, state)) as run:
            project.spending.charge_to(run.spend)
            Readers.load(spec, cost_cap=False).serve(run)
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
                run.ended = state.stop_reason, state.stop_detail
                run.finish()
        remove_workspaces(project)
    return experiment.id
