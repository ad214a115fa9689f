"""What only a winner gets: a review, and a search for lines that no check runs."""

from dataclasses import replace

from autoimprove.agent.joining import candidate_from
from autoimprove.engine.pending import Attempt
from autoimprove.engine.review import reviewed
from autoimprove.journal.state import RunState
from autoimprove.journal.verdict import KEPT
from autoimprove.measure.job import Context, Runner
from autoimprove.measure.untested import untested_lines
from autoimprove.objectives.evaluator import Ask
from autoimprove.spec.model import Spec
from autoimprove.system.project import Project


def vetted(
    attempt: Attempt,
    *,
    project: Project,
    spec: Spec,
    state: RunState,
    runner: Runner,
    ask_reviewer: Ask | None,
    context: Context,
) -> Attempt:
    assert attempt.commit and attempt.candidate.tree
    repo, best, verdict = project.repo, state.best_commit, attempt.verdict
    if ask_reviewer:
        verdict = reviewed(verdict, repo.diff(best, attempt.commit, "-U12"), spec, ask_reviewer, context)
    if verdict.status not in KEPT:
        return replace(attempt, verdict=verdict)
    setup, commits = state.setup_for(spec), (best, attempt.commit)
    found = untested_lines(repo, runner, spec.check, setup, commits, state.baseline, context)
    verdict = replace(verdict, untested=found.own, all_untested=found.overall, coverage_failure=found.failure)
    if attempt.own_line:  # The branch stays a straight line, so it becomes one commit on top of the best.
        attempt = replace(attempt, candidate=candidate_from(project, best, attempt.candidate.tree))
    return replace(attempt, verdict=verdict)
