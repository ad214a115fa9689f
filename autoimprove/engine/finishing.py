"""The end of a night: verifying what was gained, without any change that turns out to be at fault."""

from bisect import bisect_left
from dataclasses import replace

from autoimprove.engine.replay import replay_waiting
from autoimprove.engine.run import Run
from autoimprove.journal.experiment import Experiment
from autoimprove.journal.records import RunFinished, Withdrawn
from autoimprove.journal.verdict import Fault, Verification
from autoimprove.measure.job import Context
from autoimprove.structs import fields_of
from autoimprove.system.checkout_removal import remove_workspaces
from autoimprove.text import one_line

# How often a commit is tried for a failure that does not show every time.
_TRIES = 4


def finish(run: Run) -> None:
    """Verify the best, and record that with the reason why the run stopped."""
    reason, detail = run.ended or (run.budget.stop_reason() or "stopped", "")
    detail = detail or run.budget.stop_detail(reason)
    run.budget.stop()
    context = run.own_context()
    replay_waiting(run, context)
    remove_workspaces(run.project)
    found = _verify(run, context)
    if run.state.profiles:
        run.profiles.keep_up(context)
    run.sync_branch()
    run.record(RunFinished(reason, detail, **fields_of(found)))
    run.derive_files()
    remove_workspaces(run.project)


def _verify(run: Run, context: Context) -> Verification:
    excused = False
    while run.state.kept:
        found = run.evaluator.verify(context)
        if not (fault := found.fault):
            return found
        context.notice(f"At the end, {_words(fault)}. Looking for the change at fault.")
        if tries := _tries_to_show(run, fault, context):
            if not _withdraw_all_at_fault(run, fault, tries, context):
                context.notice("The run's first commit fails too, so the cause lies outside the changes.")
                return found
        elif excused:
            return found
        else:
            context.notice(f"That did not happen again in {_TRIES} tries, so the gain is verified once more.")
            excused = True
        remove_workspaces(run.project)
    return Verification()


def _tries_to_show(run: Run, fault: Fault, context: Context) -> int:
    """How many tries a commit needs before it is cleared. 0 if the best itself does not fail again."""
    shown = (run.evaluator.shows(fault, run.state.best_commit, context) for _ in range(_TRIES))
    first = next((number for number, fails in enumerate(shown, 1) if fails), 0)
    return first if first <= 1 else 2 * _TRIES


def _withdraw_all_at_fault(run: Run, fault: Fault, tries: int, context: Context) -> bool:
    """False if no change is to blame. The next verification draws other seeds, so this one is followed to its end."""
    state = run.state
    # A commit's own fault may be of another kind than the one that is searched for.
    own_faults: dict[str | None, Fault] = {}

    def fails(commit: str | None) -> bool:
        assert commit
        shown = (run.evaluator.shows(fault, commit, context) for _ in range(tries))
        if found := next(filter(None, shown), None):
            own_faults[commit] = found
        return found is not None

    if fails(state.base_commit):
        return False
    while True:
        first = bisect_left(state.kept, True, hi=len(state.kept) - 1, key=lambda each: fails(each.commit))
        change = state.kept[first]
        _withdraw(run, change, own_faults.get(change.commit, fault), context)
        if len(state.kept) == first or not fails(state.best_commit):
            return True


def _withdraw(run: Run, change: Experiment, fault: Fault, context: Context) -> None:
    context.notice(f"#{change.id} ({one_line(change.title, 60)}) is at fault, and is withdrawn.")
    run.record(Withdrawn(change.id, replace(fault, reason=_words(fault))))
    replay_waiting(run, context)


def _words(fault: Fault) -> str:
    return one_line(fault.reason, 600).rstrip(".")
