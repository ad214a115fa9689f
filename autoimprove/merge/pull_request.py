"""The commits of a pull request, and the one branch on the remote that holds them."""

import hashlib
import re
from dataclasses import dataclass
from itertools import count as numbers

from autoimprove.errors import NotReady
from autoimprove.journal.state import RunState
from autoimprove.merge.authorship import Author
from autoimprove.merge.changes import Conflict, Step, all_merged, arrivals, merged, trailers
from autoimprove.merge.github import GitHub, PullRequest
from autoimprove.merge.presence import presence
from autoimprove.merge.remote import Remote
from autoimprove.merge.wording import Conventions, reasoning_of, title_of
from autoimprove.system import trees
from autoimprove.system.git import Repository
from autoimprove.text import count, slug

# Not under `autoimprove/`, where a run's own branch has the same name and other commits.
_FOLDER = "autoimprove-pr"
# A digest of the commit that it ends. An amended commit keeps its trailers, but no longer fits this one.
_SEAL = "Autoimprove-Seal"


@dataclass(frozen=True)
class Target:
    """A branch on the remote."""

    branch: str
    # None if there is no such branch yet.
    tip: str | None
    pull_request: PullRequest | None

    @property
    def open_url(self) -> str | None:
        return self.pull_request.url if self.pull_request and self.pull_request.state == "OPEN" else None


def make_commits(repo: Repository, state: RunState, steps: list[Step], head: str, style: Conventions) -> str:
    """A commit on `head` for each change, and the last of them. Raises Conflict."""
    author, total = Author(repo), all_merged(repo, steps, head)

    def commit(tree: str, parent: str, own: list[Step]) -> str:
        titles = [title_of(state, step.experiment) for step in own]
        subject = f"{titles[0]}, and {count(len(own) - 1, 'more change')}" if own[1:] else titles[0]
        body = (
            "\n".join(f"- {each}" for each in titles) if own[1:] else reasoning_of(state, own[0].experiment)
        )
        footer = trailers(own) + (f"Signed-off-by: {author.committer}\n" if style.signs_off else "")
        message = "\n\n".join(filter(None, (style.subject(subject), body, footer)))
        return author.commit(tree, [parent], f"{message}{_SEAL}: {_seal(tree, parent, message)}\n")

    if not repo.changes(head, total):
        return head
    tip = head
    try:
        for step in steps:
            if repo.changes(tip, tree := merged(repo, step.old, step.new, tip)):
                tip = commit(tree, tip, [step])
    except Conflict:
        # Only a state on the way conflicts, which the sum of the changes does not.
        tip = commit(total, head, steps)
    return trees.hold(repo, tip)


def find_target(
    repo: Repository, remote: Remote, github: GitHub | None, name: str, known: list[str]
) -> Target:
    """The goal's branch. Raises if an open one has commits by someone else, other than those in `known`."""
    stem = f"{_FOLDER}/{slug(name, 'run')}"
    tips = remote.tips(f"refs/heads/{stem}", f"refs/heads/{stem}.*")
    if missing := [ref for ref, tip in tips.items() if not repo.resolve(tip)]:
        remote.fetch(*missing)

    def target(branch: str) -> Target:
        return Target(
            branch, tips.get(f"refs/heads/{branch}"), github.pull_request(branch) if github else None
        )

    # An open pull request stays the only one, even once an earlier name is free again.
    later = [target(ref.removeprefix("refs/heads/")) for ref in tips if ref != f"refs/heads/{stem}"]
    found, suffixes = next((each for each in later if each.open_url), None) or target(stem), numbers(2)
    while found.tip and (foreign := _foreign_commits(repo, found.tip, known)):
        if found.open_url or not found.pull_request:
            raise NotReady(
                f"{found.branch} on {remote.name} has {count(len(foreign), 'commit')} that autoimprove did not make, "
                f"such as {foreign[0][:7]}, so nothing was pushed.",
                "Merge or close its pull request, or delete that branch. Then run this again.",
            )
        found = target(f"{stem}.{next(suffixes)}")
    return found


def was_declined(repo: Repository, remote: Remote, target: Target, steps: list[Step], base: str) -> bool:
    """Whether a pull request with all of these changes was closed without being merged."""
    closed = target.pull_request
    if not closed or closed.state != "CLOSED":
        return False
    if not repo.resolve(closed.head):
        # GitHub keeps this ref after the branch is deleted.
        ref = f"refs/pull/{closed.url.rpartition('/')[2]}/head"
        if remote.tips(ref):
            remote.fetch(ref)
    if not (commit := repo.resolve(closed.head)):
        return False
    return set(presence(repo, base, steps, commit).values()) == {"present"}


def is_outdated(repo: Repository, state: RunState, target: Target, head: str) -> bool:
    """For a run that has nothing to offer on `head`: whether an open pull request holds its earlier changes."""
    if not (target.open_url and target.tip):
        return False
    copied = arrivals(repo, head, target.tip)
    return any(state.made(commit) for commit in copied)


def is_current(repo: Repository, target: Target, head: str, commit: str) -> bool:
    """Whether the branch has these very commits but for their dates, so that a push would only restart its checks."""

    def contents(tip: str) -> list[str]:
        log = repo("rev-list", "--format=%T%n%B", tip, f"^{head}").split("\n")
        return [line for line in log if not line.startswith(("commit ", f"{_SEAL}: "))]

    if not target.tip or not repo.is_ancestor(head, target.tip):
        return False
    return contents(target.tip) == contents(commit)


def _foreign_commits(repo: Repository, tip: str, known: list[str]) -> list[str]:
    commits = repo("rev-list", tip, "--not", *known).split()
    return [each for each in commits if not _is_sealed(repo, each)]


def _is_sealed(repo: Repository, commit: str) -> bool:
    heading, _, message = repo.raw("cat-file", "commit", commit).decode(errors="replace").partition("\n\n")
    tree, *parents = re.findall(r"(?m)^(?:tree|parent) (\w+)$", heading)
    message, _, seal = message.rpartition(f"{_SEAL}: ")
    return seal.strip() == _seal(tree, " ".join(parents), message)


def _seal(tree: str, parent: str, message: str) -> str:
    return hashlib.sha256(f"{tree} {parent} {message}".encode(errors="replace")).hexdigest()[:12]
