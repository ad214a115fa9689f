"""Experiments as changes that can be carried to another commit."""

import re
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from autoimprove.errors import NotReady
from autoimprove.journal.experiment import Experiment
from autoimprove.journal.state import RunState
from autoimprove.system import trees
from autoimprove.system.git import Git, GitError, Repository
from autoimprove.text import one_line

# Names the run's own commit in a copy of it, which is how a change is known to have arrived.
_TRAILER = "Autoimprove-Commit"
# A squash merge quotes the messages of its commits, and may indent them.
_ORIGINAL = re.compile(rf"(?m)^\s*(?:{_TRAILER}:|\(cherry picked from commit) ([0-9a-f]{{40,64}})")


@dataclass(frozen=True)
class Step:
    """One experiment's change: from the commit `old` to the commit `new`."""

    experiment: Experiment
    old: str
    new: str


class Conflict(Exception):
    def __init__(self, paths: list[str]) -> None:
        self.paths = paths


def kept_steps(repo: Repository, state: RunState) -> list[Step]:
    require_commit(repo, state.best_commit)
    steps, old = [], state.base_commit
    for experiment in state.kept:
        if experiment.commit:
            steps.append(Step(experiment, old, experiment.commit))
            old = experiment.commit
    return steps


def steps_to(repo: Repository, state: RunState, last: Experiment) -> list[Step]:
    """From the base to this experiment, through all that it was built on, kept or not."""
    require_commit(repo, last.commit or "")
    kept = kept_steps(repo, state)
    commits = [step.new for step in kept]
    line: list[Step] = []
    link: Experiment | None = last
    while link and link.commit and link.parent and link.commit not in commits:
        line.insert(0, Step(link, link.parent, link.commit))
        link = state.by_id.get(state.id_by_commit.get(link.parent, 0))
    return [*kept[: commits.index(link.commit) + 1], *line] if link and link.commit in commits else line


def require_commit(repo: Repository, commit: str) -> None:
    if not repo.resolve(commit):
        raise NotReady(
            f"The run's commit {commit[:7]} is not in this repository.",
            "Fetch refs/autoimprove/* from the clone in which the run was made.",
        )


def trailers(steps: Iterable[Step]) -> str:
    return "".join(f"{_TRAILER}: {step.new}\n" for step in steps)


def listing(steps: Iterable[Step]) -> str:
    return "\n".join(
        f"- {one_line(step.experiment.title, 200)} (experiment {step.experiment.id})" for step in steps
    )


def arrivals(repo: Repository, base: str, head: str) -> dict[str, str]:
    """The commits that `head` holds since `base`, or holds a copy of, each with the commit that stands for it."""
    found: dict[str, str] = {}
    for commit, message in messages(repo, head, f"^{base}").items():
        found |= dict.fromkeys([commit, *_ORIGINAL.findall(message)], commit)
    return found


def messages(repo: Repository, *revisions: str) -> dict[str, str]:
    """By commit, the newest first."""
    entries = repo("rev-list", "--format=%B%x00", *revisions).split("\0")[:-1]
    parts = (entry.lstrip().removeprefix("commit ").partition("\n") for entry in entries)
    return {commit: message for commit, _, message in parts}


def stretches(steps: Iterable[Step]) -> list[tuple[str, str]]:
    """Neighbouring steps as one change, from a commit to a later one."""
    found: list[tuple[str, str]] = []
    for step in steps:
        joins = found and found[-1][1] == step.old
        found.append((found.pop()[0] if joins else step.old, step.new))
    return found


def all_merged(repo: Repository, steps: Iterable[Step], onto: str) -> str:
    """The tree of `onto` with the sum of these changes. Raises Conflict."""
    for old, new in stretches(steps):
        onto = merged(repo, old, new, onto)
    return onto


def merged(repo: Repository, old: str, new: str, onto: str) -> str:
    """The tree of `onto` with the change from `old` to `new`, following renames. Raises Conflict."""
    if tree := trees.replay(repo, old, new, onto):
        return tree
    # `merge-tree --write-tree` needs git 2.38, so git's own merge runs on a scratch index and folder.
    with tempfile.TemporaryDirectory(prefix="autoimprove-") as scratch:
        Path(scratch, "files").mkdir()
        git = Git(repo.git_dir, Path(scratch, "files"), Path(scratch, "index"))
        git("read-tree", onto)
        try:
            git("merge-recursive", old, "--", onto, new)
        except GitError:
            unmerged = {row.split("\t", 1)[1] for row in git.fields("ls-files", "--unmerged", "-z")}
            raise Conflict(sorted(unmerged) or [each.path for each in repo.changes(old, new)]) from None
        return git("write-tree")
