"""Putting kept changes on another parent, and judging them there. They keep their ids, and use no round."""

from dataclasses import replace

from autoimprove.agent.joining import candidate_from
from autoimprove.agent.provider import Proposal
from autoimprove.engine import write_up
from autoimprove.engine.pending import PendingExperiment
from autoimprove.engine.run import Run
from autoimprove.journal.experiment import Experiment
from autoimprove.journal.records import Replayed
from autoimprove.journal.verdict import Verdict
from autoimprove.measure.job import Context
from autoimprove.merge.changes import Conflict, merged
from autoimprove.search.strategy import Task
from autoimprove.system import trees
from autoimprove.text import one_line, some

# What an experiment keeps of its first verdict: who proposed it, when, and at what cost.
_PROVENANCE = (
    "timestamp", "duration_s", "seconds", "provider", "cost_usd", "tokens_in", "tokens_out", "data",
    "supersedes", "bundles", "retries", "reviewed",
)  # fmt: skip


def replay_waiting(run: Run, context: Context) -> None:
    """Each verdict is journalled by itself, so after a crash this goes on where it was."""
    while run.state.to_replay:
        earlier = run.state.to_replay[0]
        run.record(Replayed(_judged_again(run, earlier, context)))
        now = run.state.by_id[earlier.id]
        if now.kept:
            run.keep_artifacts()
        outcome = "holds" if now.kept else f"is withdrawn: {one_line(now.reason, 300).rstrip('.')}"
        context.notice(f"Replayed #{now.id} ({one_line(now.title, 60)}), which {outcome}.")


def _judged_again(run: Run, earlier: Experiment, context: Context) -> Experiment:
    assert earlier.parent and earlier.commit
    repo, state, best = run.project.repo, run.state, run.state.best_commit
    provenance = {name: getattr(earlier, name) for name in _PROVENANCE}
    try:
        tree = merged(repo, earlier.parent, _as_written(run, earlier.parent, earlier.commit), best)
    except Conflict as conflict:
        files = some([run.project.from_root(path) for path in conflict.paths])
        reason = f"it was kept, but now conflicts in {files}, and goes back to an agent as a lead"
        return Experiment(
            earlier.id,
            earlier.title,
            "discarded",
            reason,
            conflicted=True,
            commit=earlier.commit,
            parent=earlier.parent,
            parent_id=0,
            reasoning=earlier.reasoning,
            files_changed=earlier.files_changed,
            **provenance,
        )
    candidate = run.judging.under_the_rules(candidate_from(run.project, best, tree), run.briefs.scope)
    pending = PendingExperiment(earlier.id, Task(best), title=earlier.title)
    attempt = run.judging.pin(pending, candidate, Proposal(earlier.title, earlier.reasoning), context)
    if not attempt.commit:
        verdict = Verdict("no_change", "the files have this change already")
    elif candidate.rejection:
        verdict = Verdict("rejected", candidate.rejection)
    else:
        verdict = _verdict(run, earlier, attempt.commit, context)
    attempt = run.judging.vet(replace(attempt, verdict=verdict, reference=best), context)
    experiment = write_up.experiment(repo, state, pending, attempt)
    if experiment.kept:
        experiment = write_up.with_result_in_commit(repo, state, experiment, attempt)
    else:
        experiment = replace(experiment, reason=f"it was kept, but when replayed: {experiment.reason}")
    return replace(experiment, **provenance)


def _as_written(run: Run, parent: str, commit: str) -> str:
    """Without the files that `build` wrote. They would conflict with nearly any other change, and are made anew."""
    repo, built = run.project.repo, run.state.setup_for(run.spec).generated
    if not (built and (before := repo.entries(parent, built))):
        return commit
    return repo.commit(trees.with_entries(repo, commit, before), parent, "Without its generated files")


def _verdict(run: Run, earlier: Experiment, commit: str, context: Context) -> Verdict:
    """No model is asked, since it would read the same change, and the night's money may be spent."""
    if not run.objective.scored:
        checked = run.evaluator.check(commit, context)
        passes = checked.status == "kept"
        return replace(checked, status=earlier.status, reason=earlier.reason) if passes else checked
    verdict = run.judging.compare(run.state.best_commit, commit, context)
    # It was proved once, so one unlucky comparison does not undo it.
    return run.judging.compare(run.state.best_commit, commit, context) if verdict.near_miss else verdict
