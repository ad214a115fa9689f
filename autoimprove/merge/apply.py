"""Bringing a run's changes to the user's branch. Every commit is made before anything of theirs is touched."""

from dataclasses import dataclass, field
from typing import Literal

from autoimprove.errors import NotReady
from autoimprove.execute.checkouts import kind_of
from autoimprove.journal import migrate
from autoimprove.journal.state import RunState
from autoimprove.merge.authorship import Author
from autoimprove.merge.changes import (
    Conflict,
    Step,
    all_merged,
    arrivals,
    listing,
    merged,
    stretches,
    trailers,
)
from autoimprove.merge.presence import presence
from autoimprove.merge.selection import Selection, verdict
from autoimprove.objectives.summary import Summary
from autoimprove.system import trees, user_index
from autoimprove.system.project import Project
from autoimprove.system.working_tree import restore
from autoimprove.text import count, one_line, some

Method = Literal["fast-forward", "merge", "squash", "cherry-pick"]


@dataclass(frozen=True)
class Applied:
    before: str
    after: str
    # None when there was nothing to bring.
    method: Method | None = None
    steps: list[Step] = field(default_factory=list)


def require_users_branch(project: Project, state: RunState) -> None:
    if state.self_reported:
        raise NotReady("This run is self-reported: the agent made its own commits.", "Merge them with git.")
    if project.repo.current_branch() == state.branch:
        raise NotReady(
            f"You are on the run's own branch, {state.branch}.",
            f"Go to the branch that is to get the changes: git switch {state.user_branch or 'BRANCH'}",
        )


def require_own_checkout(project: Project, state: RunState) -> None:
    require_users_branch(project, state)
    if state.stepping or (state.locked and state.setup and kind_of(state.setup.config).shared):
        raise NotReady("The run is still using this checkout.", "End it first, with `autoimprove stop`.")
    restore(project)
    migrate.loan(project)
    user_index.require_idle(project.repo)


def missing_steps(project: Project, state: RunState, selection: Selection) -> tuple[list[Step], list[int]]:
    """Those that HEAD is to get, and the ids of those that stay out because the user reverted them."""
    found = presence(project.repo, state.base_commit, selection.steps, project.repo.head())
    # Asked for by its id, a change that was reverted comes back.
    wanted = ("absent", "reverted") if selection.picked else ("absent",)
    reverted = [each for each, fate in found.items() if fate == "reverted" and not selection.picked]
    return [step for step in selection.steps if found[step.experiment.id] in wanted], reverted


class Delivery:
    """Makes the commits that the user's branch is to end in. Nothing of theirs is touched."""

    def __init__(self, project: Project, state: RunState, summary: Summary) -> None:
        self._project, self._repo = project, project.repo
        self._result = summary
        self._state = state
        self._author = Author(project.repo)
        self._head = project.repo.head()
        self._arrived = arrivals(project.repo, state.base_commit, self._head)

    def prepare(self, steps: list[Step], *, squash: bool, picked: bool) -> Applied:
        try:
            applied = self._commits(steps, squash=squash and len(steps) > 1, linear=squash or picked)
        except Conflict as conflict:
            raise conflict_error(self._project, self._state, steps, conflict, picked=picked) from None
        trees.hold(self._repo, applied.after)
        return applied

    def _commits(self, steps: list[Step], *, squash: bool, linear: bool) -> Applied:
        """Raises Conflict."""
        repo, head = self._repo, self._head
        tree = all_merged(repo, steps, head)
        if not repo.changes(head, tree):
            return Applied(head, head)
        # A signer may wait long for its passphrase.
        trees.hold(repo, tree)
        if squash:
            return self._squash(steps, tree)
        fork = self._fork(steps[0]) if len(stretches(steps)) == 1 else None
        if fork == head:
            return Applied(head, self._copy(steps, head), "fast-forward", steps)
        if fork and not linear:
            title = f"Merge {count(len(steps), 'change')} from {self._state.branch}\n\n{listing(steps)}\n"
            return Applied(
                head, self._author.commit(tree, [head, self._copy(steps, fork)], title), "merge", steps
            )
        try:
            return Applied(head, self._copy(steps, head), "cherry-pick", steps)
        except Conflict:
            # Only a state on the way conflicts, which the sum of the changes does not.
            return self._squash(steps, tree)

    def _fork(self, first: Step) -> str | None:
        """The commit in the user's history that has the very files on which `first` was made."""
        repo = self._repo
        fork = self._arrived.get(first.old, first.old)
        return fork if repo.is_ancestor(fork, self._head) and not repo.changes(fork, first.old) else None

    def _copy(self, steps: list[Step], tip: str) -> str:
        for step in steps:
            if step.experiment.kept and tip == step.old and self._author.could_have_made(step.new, tip):
                tip = step.new
            elif self._repo.changes(tip, tree := merged(self._repo, step.old, step.new, tip)):
                tip = self._author.commit(tree, [tip], self._message(step))
        return tip

    def _message(self, step: Step) -> str:
        shown = self._repo.raw("cat-file", "commit", step.new).decode(errors="replace")
        parts = shown.strip().split("\n\n")[1:]
        own = f"{parts.pop()}\n" if len(parts) > 1 and parts[-1].startswith("Autoimprove-") else ""
        if not step.experiment.kept:
            parts.append(f"The run did not keep this. {verdict(step.experiment)}")
        return "\n\n".join([*parts, own + trailers([step])])

    def _squash(self, steps: list[Step], tree: str) -> Applied:
        state, head = self._state, self._head
        parts = [f"Apply {count(len(steps), 'change')} from {one_line(state.name, 50)}", listing(steps)]
        gain, is_all = self._result.gain, [step.experiment for step in steps] == state.kept
        if is_all and self._result.holds and gain and gain.gain_pct is not None:
            parts.append(f"{self._result.lead.label}: {gain.gain_pct:.1f}%")
        message = "\n\n".join([*parts, trailers(steps)])
        return Applied(head, self._author.commit(tree, [head], message), "squash", steps)


def conflict_error(
    project: Project, state: RunState, steps: list[Step], conflict: Conflict, *, picked: bool = False
) -> NotReady:
    names = some([project.from_root(path) for path in conflict.paths])
    first, last = steps[0], steps[-1]
    commits = " ".join(step.new[:10] for step in steps)
    remedy = f"To resolve it by hand, run: git cherry-pick -x {commits}"
    if picked and first.old != state.base_commit:
        remedy = f"It may build on changes that were kept before it. {remedy}"
    elif not picked:
        remedy = f"`autoimprove --again` has the agent redo on your branch what conflicts. {remedy}"
    what = f"Experiment {last.experiment.id} conflicts" if len(steps) == 1 else "The kept changes conflict"
    return NotReady(f"{what} with your branch in {names}, so nothing was changed.", remedy)
