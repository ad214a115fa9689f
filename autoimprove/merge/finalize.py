"""One branch for each independent improvement, all made at once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import count as numbers

from autoimprove.errors import AutoimproveError, NotReady
from autoimprove.journal.schema import dump, load
from autoimprove.journal.state import RunState
from autoimprove.merge.authorship import Author
from autoimprove.merge.changes import Step, kept_steps, listing, trailers
from autoimprove.merge.grouping import Grouping
from autoimprove.merge.splitting import Part, Splitter
from autoimprove.objectives.choose import objective_of
from autoimprove.objectives.figures import doubt, measured
from autoimprove.objectives.verification import Verifier
from autoimprove.stats.evidence import Gain
from autoimprove.system import trees
from autoimprove.system.files import read_json, write_json
from autoimprove.system.git import GitError, Repository
from autoimprove.system.project import Project
from autoimprove.text import one_line, printable, slug

# Not under `autoimprove/`, where a run's own branch could take the name of the folder.
_FOLDER = "autoimprove-split"


@dataclass(frozen=True)
class Improvement:
    title: str
    experiments: list[int]
    files: list[str]
    # None where there is no score, or no change is left.
    gain: Gain | None
    droppable: bool
    # Both None for changes that cancel each other out.
    branch: str | None = None
    commit: str | None = None


def finalize(verifier: Verifier, state: RunState, say: Callable[[str], None]) -> list[Improvement]:
    """The caller holds the project's lock. A result that was split before is not measured again."""
    project, repo = verifier.project, verifier.project.repo
    if not (steps := kept_steps(repo, state)):
        return []
    if repo.resolve(f"refs/heads/{_FOLDER}"):
        raise NotReady(
            f"A branch named `{_FOLDER}` keeps git from making branches under `{_FOLDER}/`.",
            f"Rename it: git branch -m {_FOLDER} another-name",
        )
    if not (improvements := _recall(project, state)):
        improvements = _split(verifier, state, steps, say)
        stored = {"best_commit": state.best_commit, "improvements": dump(improvements)}
        write_json(project.store.folder / "split.json", stored)
    _create_branches(repo, improvements)
    return improvements


def describe(state: RunState, improvement: Improvement) -> str:
    gain = improvement.gain
    if not improvement.files:
        return "the changes cancel each other out"
    if gain is None:
        return f"passes the checks; {objective_of(state).unmeasured}"
    return measured(state, "", gain).text if gain.holds else f"no gain shown ({doubt(state, gain)})"


def _split(
    verifier: Verifier, state: RunState, steps: Sequence[Step], say: Callable[[str], None]
) -> list[Improvement]:
    repo, base = verifier.project.repo, state.base_commit
    author = Author(repo)

    def commit(tree: str, message: str) -> str:
        return (
            author.commit(tree, [base], message)
            if author.known
            else repo.commit(tree, base, printable(message))
        )

    def names(members: Sequence[int]) -> str:
        ids = [f"#{steps[each].experiment.id}" for each in members]
        return ", ".join(ids) if len(ids) <= 8 else f"{len(ids)} changes from {ids[0]} to {ids[-1]}"

    commit(repo.tree_of(base), "A signer that fails should do so before the measuring")
    splitter = Splitter(
        verifier, Grouping(repo, steps), lambda verb, group: say(f"{verb} {names(group.members)}")
    )
    parts = splitter.split()
    folder, improvements = _unused_folder(repo, state), []
    for part in parts:
        own = [steps[each] for each in part.group.members]
        improvement = _improvement(verifier.project, state, part, own)
        if improvement.files:
            made = commit(part.group.tree, _message(state, improvement, own))
            improvement = replace(improvement, branch=f"{folder}/{own[0].experiment.id:03}", commit=made)
        improvements.append(improvement)
    _require_sum(repo, state, improvements)
    return improvements


def _improvement(project: Project, state: RunState, part: Part, steps: Sequence[Step]) -> Improvement:
    changes = project.repo.changes(state.base_commit, part.group.tree)
    more = f" (and {len(steps) - 1} more)" if len(steps) > 1 else ""
    return Improvement(
        title=one_line(steps[0].experiment.title) + more,
        experiments=[step.experiment.id for step in steps],
        files=[project.from_root(change.path) for change in changes],
        gain=part.gain if part.gain.pairs else None,
        droppable=part.droppable,
    )


def _message(state: RunState, improvement: Improvement, steps: Sequence[Step]) -> str:
    body = steps[0].experiment.reasoning if len(steps) == 1 else listing(steps)
    result = [f"Alone: {describe(state, improvement)}."]
    if improvement.droppable:
        result.append("Droppable: the other branches score as well without it.")
    result += [f"Review: {flag}" for step in steps for flag in step.experiment.flags]
    return "\n\n".join(filter(None, (improvement.title, body, "\n".join(result), trailers(steps))))


def _require_sum(repo: Repository, state: RunState, improvements: Sequence[Improvement]) -> None:
    total: str | None = state.base_commit
    for each in improvements:
        if total and each.commit:
            total = trees.replay(repo, state.base_commit, each.commit, total)
    if not total or repo.changes(total, state.best_commit):
        raise AutoimproveError(
            "The branches together would not reproduce the run's best, so none was made.",
            "Take the changes together, with `autoimprove apply`.",
        )


def _unused_folder(repo: Repository, state: RunState) -> str:
    """Named after the result, so that the branches of an earlier one never have to move."""
    wanted = f"{_FOLDER}/{slug(state.name, 'run')}-{state.best_commit[:7]}"
    names = (wanted if suffix == 1 else f"{wanted}-{suffix}" for suffix in numbers(1))
    return next(name for name in names if not repo("for-each-ref", f"refs/heads/{name}"))


def _recall(project: Project, state: RunState) -> list[Improvement]:
    try:
        stored = read_json(project.store.folder / "split.json")
        found = load(stored["improvements"], list[Improvement])
        current = stored["best_commit"] == state.best_commit
    except (KeyError, TypeError, ValueError):
        return []
    return (
        found if current and all(project.repo.resolve(each.commit) for each in found if each.commit) else []
    )


def _create_branches(repo: Repository, improvements: Sequence[Improvement]) -> None:
    """In one transaction. A branch that is already there is the user's by now, and stays where it is."""
    missing = [each for each in improvements if each.branch and not repo.resolve(f"refs/heads/{each.branch}")]
    orders = "".join(f"create refs/heads/{each.branch} {each.commit}\n" for each in missing)
    try:
        repo("update-ref", "-m", "autoimprove finalize", "--stdin", stdin=orders.encode())
    except GitError as error:
        raise AutoimproveError(
            f"No branch was made: {one_line(error.message, 400)}",
            "Mend that, then run this again. Nothing has to be measured twice.",
        ) from None
