"""What the user has done since a run's base: whether HEAD has moved, and what became of the kept changes."""

import os
from collections.abc import Iterable

from autoimprove.journal.baseline import Baseline
from autoimprove.journal.experiment import Experiment
from autoimprove.journal.records import Rebased
from autoimprove.journal.setup import Setup
from autoimprove.journal.state import RunState
from autoimprove.merge.changes import Step
from autoimprove.merge.presence import Presence, presence
from autoimprove.system.git import Repository
from autoimprove.system.project import Project


def has_moved(project: Project, state: RunState, spec_name: str) -> bool:
    """An edit to improve.md alone is no move, and nor is a look at the run's own branch."""
    repo, base, head = project.repo, state.base_commit, project.repo.head()
    if head == base or (repo.current_branch() == state.branch and state.made(head)):
        return False
    spec = {project.to_root(spec_name)}
    return bool(_changed(repo, base, head) - spec or _touched(repo, base, head) - spec)


def rebased(repo: Repository, state: RunState, setup: Setup, baseline: Baseline) -> Rebased:
    """The record that makes the commit that readiness has just measured the run's base."""
    fates = _fates(repo, state, setup.base_commit)
    return Rebased(
        setup,
        baseline,
        repo.current_branch(),
        merged=tuple(sorted(each for each in fates if fates[each] == "present")),
        reverted=tuple(sorted(each for each in fates if fates[each] == "reverted")),
    )


def _fates(repo: Repository, state: RunState, head: str) -> dict[int, Presence]:
    fates: dict[int, Presence] = dict.fromkeys(state.merged, "present")
    fates |= dict.fromkeys(state.reverted, "reverted")
    edited = _changed(repo, state.base_commit, head)
    for epoch in state.earlier_epochs:
        # The user may revert a change many nights after they merged it, or bring one back.
        known = [each for each in epoch.left if each.id in fates and state.by_id[each.id] is each]
        steps = _steps(repo, known)
        if not any(edited & _changed(repo, step.old, step.new) for step in steps):
            continue
        # A later change of the run's own may have undone one, and that is no word from the user.
        at_best = presence(repo, epoch.base, steps, state.best_commit)
        for each, fate in presence(repo, epoch.base, steps, head).items():
            if fate == "present" or (fate == "reverted" and at_best[each] != "reverted"):
                fates[each] = fate
    # A crash can leave changes that have yet to be replayed. They still rest on an earlier base.
    for line in (state.kept, state.to_replay):
        if steps := _steps(repo, line):
            fates |= presence(repo, steps[0].old, steps, head)
    return fates


def _steps(repo: Repository, changes: Iterable[Experiment]) -> list[Step]:
    return [
        Step(each, each.parent, each.commit)
        for each in changes
        if each.parent and each.commit and repo.resolve(each.commit)
    ]


def _changed(repo: Repository, old: str, new: str) -> set[str]:
    return {change.path for change in repo.changes(old, new)}


def _touched(repo: Repository, old: str, new: str) -> set[str]:
    """A merge and its revert leave the files as they were, and only the commits between show them."""
    commits = repo("rev-list", new, f"^{old}")
    names = repo.raw(
        "diff-tree", "--stdin", "-r", "-z", "--name-only", "--no-commit-id", stdin=f"{commits}\n".encode()
    )
    return {os.fsdecode(name) for name in names.split(b"\0") if name}
