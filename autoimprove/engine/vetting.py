"""What only a winner gets: a review, and a search for lines that no check runs."""

from dataclasses import replace
from typing import TYPE_CHECKING

from autoimprove.agent.joining import candidate_from
from autoimprove.engine.pending import Attempt
from autoimprove.engine.review import reviewed
from autoimprove.journal.experiment import KEPT
from autoimprove.measure.job import Context
from autoimprove.objectives.untested import with_untested_lines

if TYPE_CHECKING:
    from autoimprove.engine.run import Run


def vet(run: "Run", attempt: Attempt, context: Context) -> Attempt:
    assert attempt.commit and attempt.candidate.tree
    repo, spec, best, verdict = run.project.repo, run.spec, run.state.best_commit, attempt.verdict
    if spec.agent.review:
        verdict = reviewed(verdict, repo.diff(best, attempt.commit, "-U12"), spec, run.ask_reviewer, context)
    if verdict.status not in KEPT:
        return replace(attempt, verdict=verdict)
    setup, commits = run.state.setup_for(spec), (best, attempt.commit)
    verdict = with_untested_lines(verdict, repo, run.runner, spec.check, setup, commits, context)
    if attempt.own_line:  # The branch stays a straight line, so it becomes one commit on top of the best.
        attempt = replace(attempt, candidate=candidate_from(run.project, best, attempt.candidate.tree))
    return replace(attempt, verdict=verdict)
