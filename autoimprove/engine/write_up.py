"""Writing up an attempt: the verdicts that need no measuring, the experiment's record, and its commit."""

from dataclasses import replace

from autoimprove.agent.candidate import Candidate
from autoimprove.agent.joining import join
from autoimprove.agent.provider import Proposal
from autoimprove.engine import branch
from autoimprove.engine.pending import Attempt, PendingExperiment
from autoimprove.journal.experiment import Experiment, timestamp
from autoimprove.journal.state import RunState
from autoimprove.journal.verdict import KEPT, Verdict
from autoimprove.objectives.caveats import UNTESTED_FLAG, name_lines
from autoimprove.objectives.choose import objective_of
from autoimprove.objectives.flags import review_flags
from autoimprove.search.follow_ups import MOST_IN_A_ROW
from autoimprove.search.strategy import Task
from autoimprove.structs import fields_of
from autoimprove.system import clock, trees
from autoimprove.system.git import Repository
from autoimprove.system.project import Project
from autoimprove.system.secrets import redact
from autoimprove.text import clip, one_line, printable, some, with_unit

CONFLICT = Verdict(
    "discarded",
    "it conflicts with a change that was kept meanwhile, and goes back to an agent as a lead",
    conflicted=True,
)


def bundle(project: Project, state: RunState, task: Task) -> tuple[Candidate, Proposal] | None:
    """None if the task's near misses come down to one change, or to files that were judged already."""
    candidate, joined = join(project, state, task.bundle, task.parent)
    if len(joined) < 2 or not candidate.tree or candidate.tree in state.tried_trees:
        return None
    return candidate, Proposal(
        title=f"Bundle near misses {', '.join(f'#{member.id}' for member in joined)}",
        reasoning="Each looked better alone, but within the noise:\n"
        + "\n".join(f"- #{member.id} {member.title}" for member in joined),
    )


def refusal(repo: Repository, state: RunState, task: Task, attempt: Attempt) -> Verdict | None:
    """The verdict on a candidate that is not worth measuring."""
    candidate, proposal = attempt.candidate, attempt.proposal
    if proposal.error:
        return Verdict("error", proposal.error, output=proposal.output)
    if candidate.rejection:
        return Verdict("rejected", candidate.rejection)
    if not candidate.tree:
        ignored = f"; ignored files are left behind: {some(candidate.left_behind)}" * bool(
            candidate.left_behind
        )
        return Verdict("no_change", f"no edit was made{ignored}")
    if not task.is_retry and (earlier := state.tried_trees.get(candidate.tree)):
        return Verdict("no_change", f"the same files as experiment {earlier}")
    for each in state.reverted.values():
        overlaps = not set(each.files_changed).isdisjoint(candidate.files)
        if overlaps and _has(repo, candidate.tree, each) and not _has(repo, candidate.parent, each):
            return Verdict("rejected", f"it brings back experiment {each.id}, which the user reverted")
    return None


def _has(repo: Repository, files: str, change: Experiment) -> bool:
    """Whether a commit or a tree holds the change already."""
    if not (change.parent and change.commit and repo.resolve(change.commit)):
        return False
    with_it = trees.replay(repo, change.parent, change.commit, files)
    return with_it is not None and not repo.changes(files, with_it)


def title_of(proposal: Proposal, candidate: Candidate) -> str:
    fallback = f"Edit {some(candidate.files, 2)}" if candidate.files else "No edit"
    return one_line(redact(proposal.title)) or one_line(fallback)


def commit_message(experiment_id: int, title: str, proposal: Proposal, result: str = "") -> str:
    parts = (title, _reasoning(proposal), result, f"Autoimprove-Experiment: {experiment_id}")
    return printable("\n\n".join(filter(None, parts))) + "\n"


def experiment(repo: Repository, state: RunState, pending: PendingExperiment, attempt: Attempt) -> Experiment:
    candidate, proposal, verdict = attempt.candidate, attempt.proposal, attempt.verdict
    before = state.best_score if verdict.baseline_score is None else verdict.baseline_score
    after, task = verdict.score, pending.task
    members = tuple(member.id for member in task.bundle)
    written = replace(
        Experiment(pending.id, title_of(proposal, candidate), **fields_of(verdict)),
        reason=clip(printable(redact(verdict.reason)), 1000),
        output=printable(redact(verdict.output))[-2000:],
        baseline_score=before,
        delta_pct=_finite(100 * (after - before) / abs(before)) if before and after is not None else None,
        confidence=_finite(verdict.confidence),
        duration_s=round(clock.now() - pending.started, 3),
        cost_usd=pending.cost_usd,
        provider=pending.provider,
        bundles=() if task.is_retry else members,
        retries=members if task.is_retry else (),
        parent_id=state.id_by_commit.get(task.parent, 0),
        reference=attempt.reference or (state.best_commit if task.own_line else candidate.parent),
        lines_changed=repo.lines_changed(candidate.parent, candidate.tree)
        if candidate.tree and verdict.status in KEPT
        else None,
        follow_up=one_line(redact(proposal.follow_up), 1000)
        if task.follow_ups < MOST_IN_A_ROW and not objective_of(state).iterates
        else "",
        run_output=printable(verdict.run_output),
        seconds=pending.seconds.totals(),
        timestamp=timestamp(),
        commit=attempt.commit,
        parent=candidate.parent,
        files_changed=candidate.files[:200],
        # A crashed agent's files were never judged, and a conflict was not judged on the new best.
        tree=None if proposal.error or verdict.conflicted else candidate.tree,
        reasoning=_reasoning(proposal),
        supersedes=tuple(each for each in dict.fromkeys(proposal.supersedes) if each in state.by_id),
        tokens_in=proposal.tokens_in,
        tokens_out=proposal.tokens_out,
        data=proposal.data,
    )
    if not (written.kept and candidate.tree):
        return written
    patch = repo.diff(candidate.parent, candidate.tree, "-U0")
    untested = [f"{UNTESTED_FLAG}: {name_lines(written.untested)}"] if written.untested else []
    return replace(written, flags=(*review_flags(state.goal, before, after, patch), *untested))


def with_result_in_commit(
    repo: Repository, state: RunState, kept: Experiment, attempt: Attempt
) -> Experiment:
    """The same files, in a pinned commit whose message says what they gained."""
    assert attempt.candidate.tree
    result = (
        []
        if kept.score is None
        else [f"Score: {with_unit(kept.baseline_score, state.unit)} -> {with_unit(kept.score, state.unit)}"]
    )
    if line := state.line_of(kept)[:-1]:
        result += [
            "Built on these, and includes them:",
            *(f"- {each.title} (experiment {each.id})" for each in line),
        ]
    if (start := state.line_of(kept)[0].parent_id) != state.best_id and attempt.own_line:
        result.append(
            f"It branched off at {f'experiment {start}' if start else 'the first commit'}, "
            "and replaces what was kept since."
        )
    result += [kept.reason, *(f"Review: {flag}" for flag in kept.flags)]
    message = commit_message(kept.id, kept.title, attempt.proposal, "\n".join(result))
    commit = repo.commit(attempt.candidate.tree, attempt.candidate.parent, message)
    return replace(kept, commit=branch.pin(repo, state, kept.id, commit))


def _reasoning(proposal: Proposal) -> str:
    return clip(printable(redact(proposal.reasoning)).strip(), 4000)


def _finite(value: float | None) -> float | None:
    return value if value is not None and abs(value) < float("inf") else None
