"""How the user's branch stands to the run's changes. Git is asked, so a merge or a revert by hand counts too."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from autoimprove.errors import AutoimproveError
from autoimprove.journal.state import RunState
from autoimprove.objectives.summary import Summary
from autoimprove.structs import replaceable

if TYPE_CHECKING:  # `status` starts without git where it can.
    from autoimprove.merge.changes import Step
    from autoimprove.system.git import Repository

# Each member of the front costs a trial merge.
_MOST_MEMBERS = 30


@replaceable
class Arrival(Struct, frozen=True):
    # The branch that this is about.
    branch: str = ""
    # The ids of the kept changes, and of members of the front, that it has now or that were reverted there.
    present: frozenset[int] = frozenset()
    reverted: frozenset[int] = frozenset()
    # The paths at which the rest of what holds conflicts with it, and the members of the front that conflict.
    conflicts: tuple[str, ...] = ()
    blocked: frozenset[int] = frozenset()
    # Whether `apply` needs `git switch` first, since another branch is checked out.
    elsewhere: bool = False
    has_remote: bool = False

    def lacks(self, experiment_id: int) -> bool:
        """Whether `apply` would bring it."""
        return experiment_id not in self.present and experiment_id not in self.reverted


def find_arrival(folder: Path, state: RunState, summary: Summary) -> Arrival:
    if not (state.kept or summary.front) or state.self_reported or state.stepping:
        return Arrival()
    if arrival := _still_at_the_start(folder, state):
        return arrival
    from autoimprove.system.git import Repository

    try:
        repo = Repository.containing(folder)
        current = repo.current_branch()
        if current != state.branch:
            found = _on(repo, state, summary, current or "HEAD", repo.head())
        elif state.user_branch and (tip := repo.resolve(f"refs/heads/{state.user_branch}")):
            found = replace(_on(repo, state, summary, state.user_branch, tip), elsewhere=True)
        else:
            found = _on(repo, state, summary, state.branch, repo.head())
        return replace(found, has_remote=bool(repo("remote")))
    except AutoimproveError:
        return Arrival()  # A copied .autoimprove/ is still worth reading.


def _still_at_the_start(folder: Path, state: RunState) -> Arrival | None:
    """The usual case in the morning, told without git so that `status` starts fast."""
    git_dir = next((each / ".git" for each in (folder, *folder.parents) if (each / ".git").exists()), folder)
    ref = f"refs/heads/{state.user_branch}"
    try:
        head, tip, config = ((git_dir / name).read_text().strip() for name in ("HEAD", ref, "config"))
    except (OSError, ValueError):
        return None
    if (head, tip) != (f"ref: {ref}", state.base_commit):
        return None
    return Arrival(state.user_branch or "", has_remote='[remote "' in config)


def _on(repo: "Repository", state: RunState, summary: Summary, branch: str, tip: str) -> Arrival:
    from autoimprove.merge.changes import steps_to
    from autoimprove.merge.presence import conflicts, presence

    def missing(steps: "list[Step]") -> "list[Step]":
        if unknown := [step for step in steps if step.experiment.id not in found]:
            fates = presence(repo, state.base_commit, steps, tip)
            found.update({step.experiment.id: fates[step.experiment.id] for step in unknown})
        return [step for step in steps if found[step.experiment.id] == "absent"]

    found: dict[int, str] = {}
    rest = missing(steps_to(repo, state, state.kept[-1]) if state.kept else [])
    blocked = [
        member
        for member in summary.front[-_MOST_MEMBERS:]
        if conflicts(repo, missing(steps_to(repo, state, state.by_id[member])), tip)
    ]
    return Arrival(
        branch,
        present=frozenset(each for each, fate in found.items() if fate == "present"),
        reverted=frozenset(each for each, fate in found.items() if fate == "reverted"),
        conflicts=tuple(
            conflicts(repo, [step for step in rest if step.experiment.id in summary.holding], tip)
        ),
        blocked=frozenset(blocked),
    )
