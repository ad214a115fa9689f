"""`autoimprove pr`."""

from dataclasses import asdict, dataclass, field

import click

from autoimprove.cli.apply import check_if_moved
from autoimprove.cli.json_output import echo_json, wants_json
from autoimprove.cli.options import dialog_options
from autoimprove.cli.reading import name_option, require_run
from autoimprove.dialog import Dialog
from autoimprove.errors import NotReady
from autoimprove.journal.experiment import numbered
from autoimprove.merge.apply import conflict_error, missing_steps, require_users_branch
from autoimprove.merge.changes import Conflict, Step
from autoimprove.merge.github import GitHub
from autoimprove.merge.presence import presence
from autoimprove.merge.pull_request import (
    Target,
    find_target,
    is_current,
    is_outdated,
    make_commits,
    was_declined,
)
from autoimprove.merge.remote import Remote, default_remote
from autoimprove.merge.selection import DidNotHold, select_kept
from autoimprove.merge.wording import Conventions
from autoimprove.system.project import Project
from autoimprove.text import count, one_line, printable
from autoimprove.ui.dialog import TerminalDialog
from autoimprove.ui.output import echo
from autoimprove.ui.report.description import describe_pull_request
from autoimprove.ui.view import View


@dataclass
class _Outcome:
    # opened, updated, pushed (where there is no gh), declined, closed or nothing.
    action: str
    branch: str | None = None
    commit: str | None = None
    url: str | None = None
    changes: list[int] = field(default_factory=list)
    title: str | None = None
    description: str | None = None


@click.command("pr")
@click.option("--remote", metavar="NAME", help="Where to push. [default: where `git push` would]")
@click.option(
    "--force", is_flag=True, help="Offer a result that is unverified, did not hold or was declined."
)
@name_option
@dialog_options
def pr_command(remote: str | None, force: bool, dialog: TerminalDialog) -> None:
    """Push the verified result as a branch on HEAD, and open or update its pull request.

    Without `gh`, push it and print the description. Your checkout is left as it is.
    """
    store, state = require_run()
    project, view = Project.of(store), View.of(state)
    require_users_branch(project, state)
    selection = select_kept(project.repo, state, view.summary, None, force=force)
    steps, _ = missing_steps(project, state, selection)
    if steps and view.summary.doubts and not force:
        doubt = view.summary.doubts[0]
        raise DidNotHold(
            f"The result is not verified, so nothing was pushed. {doubt.reason}",
            f"{doubt.remedy} To offer it as it is, add --force.",
        )
    outcome = _Outcome("nothing")
    may_have_offered = state.earlier_epochs and GitHub.installed() and project.repo("remote")
    if steps or may_have_offered:
        offer = _Offer(project, view, dialog, Remote(project, remote or default_remote(project.repo)))
        outcome = offer.make(steps, force=force) if steps else offer.retract()
    echo(_account(outcome, bool(state.kept)))
    if wants_json():
        echo_json(asdict(outcome))
    elif outcome.action == "pushed":
        echo(f"\n{outcome.title}\n\n{outcome.description}", newline=False)


class _Offer:
    """Everything that can be refused comes before the question, and the push after it."""

    def __init__(self, project: Project, view: View, dialog: Dialog, remote: Remote) -> None:
        self._project, self._view, self._dialog, self._remote = project, view, dialog, remote
        self._github = GitHub(project.folder) if GitHub.installed() else None
        self._head = project.repo.head()
        branch = project.repo.current_branch()
        # Where the remote lacks the user's branch, its default branch is the base.
        tips = remote.tips("HEAD", *([f"refs/heads/{branch}"] if branch else []))
        self._base = branch if f"refs/heads/{branch}" in tips else None
        ref = f"refs/heads/{branch}" if self._base else "HEAD"
        self._published = [tips[ref]] if ref in tips else []
        if self._published and not project.repo.resolve(tips[ref]):
            remote.fetch(ref)

    def make(self, steps: list[Step], *, force: bool) -> _Outcome:
        project, repo, state, head = self._project, self._project.repo, self._view.state, self._head
        self._require_not_merged(steps)
        style = Conventions.of(repo, head, "fix" if self._view.objective.iterates else "perf")
        try:
            commit = make_commits(repo, state, steps, head, style)
        except Conflict as conflict:
            raise conflict_error(project, state, steps, conflict) from None
        if commit == head:
            return _Outcome("nothing")
        target = find_target(repo, self._remote, self._github, state.name, [head, *self._published])
        if (
            not force
            and target.pull_request
            and was_declined(repo, self._remote, target, steps, state.base_commit)
        ):
            return _Outcome("declined", target.branch, url=target.pull_request.url)
        tested = check_if_moved(project, state, self._dialog, head, commit, force=force)
        self._ask(target, steps)
        commit = self._push(target, commit)
        kept = [step.experiment for step in steps]
        title, text = describe_pull_request(project.folder, self._view, kept, head, commit, tested=tested)
        title = style.subject(title)
        action, url = self._publish(target, title, text)
        return _Outcome(action, target.branch, commit, url, [each.id for each in kept], title, text)

    def retract(self) -> _Outcome:
        """Close the pull request of an earlier night, none of whose changes is left."""
        repo, state = self._project.repo, self._view.state
        if not self._github or self._unpublished():
            return _Outcome("nothing")
        target = find_target(repo, self._remote, self._github, state.name, [self._head, *self._published])
        if not is_outdated(repo, state, target, self._head):
            return _Outcome("nothing")
        if not self._dialog.confirm("push", f"None of the changes in {target.open_url} is left. Close it?"):
            return _Outcome("nothing")
        why = f"On {self._head[:10]}, each of these changes is already there, conflicts or no longer helps."
        self._github.close(target.branch, why)
        return _Outcome("closed", target.branch, url=target.open_url)

    def _require_not_merged(self, steps: list[Step]) -> None:
        """Until the user pulls, HEAD lacks what was merged on the remote, and it would be offered twice."""
        for tip in self._published:
            found = presence(self._project.repo, self._view.state.base_commit, steps, tip)
            if merged := [each for each, fate in found.items() if fate != "absent"]:
                raise NotReady(
                    f"{self._remote.name} has merged {numbered(merged)}, which your branch lacks, "
                    "so nothing was pushed.",
                    "Run `git pull`, then this again.",
                )

    def _unpublished(self) -> list[str]:
        return self._project.repo("rev-list", self._head, "--not", *self._published).split()

    def _ask(self, target: Target, steps: list[Step]) -> None:
        if own := self._unpublished():
            self._dialog.warn(
                f"{self._remote.name} lacks {count(len(own), 'commit')} of yours, which would be published too."
            )
        then = f"update {target.open_url}" if target.open_url else "open a pull request"
        where = f"{target.branch} on {self._remote.name} ({self._remote.shown})"
        question = f"Push {count(len(steps), 'change')} to {where}{f', and {then}' if self._github else ''}?"
        if not self._dialog.confirm("push", question):
            raise NotReady("Nothing was pushed.", "Run this again when you are ready.")

    def _push(self, target: Target, commit: str) -> str:
        """Returns what the branch is at afterwards."""
        if target.tip and is_current(self._project.repo, target, self._head, commit):
            return target.tip
        if not (done := self._remote.push(commit, target.branch, replacing=target.tip)).ok:
            raise NotReady(
                f"The push to {target.branch} was refused:\n{done.tail(800)}",
                "Mend that, then run the same command again.",
            )
        return commit

    def _publish(self, target: Target, title: str, text: str) -> tuple[str, str | None]:
        if not self._github:
            return "pushed", None
        if target.open_url:
            self._github.edit(target.branch, title, text)
            return "updated", target.open_url
        return "opened", self._github.create(target.branch, title, text, self._base)


def _account(outcome: _Outcome, kept: bool) -> str:
    url = one_line(outcome.url or "", 300)
    match outcome.action:
        case "nothing" if not kept:
            return "Nothing is kept, so there is nothing to offer."
        case "nothing":
            return "Nothing to offer: your branch has, or has reverted, every kept change."
        case "declined":
            return f"These changes were in {url}, which was closed. To offer them again, add --force."
        case "closed":
            return f"Closed {url}: none of its changes is left."
        case "pushed":
            return printable(
                f"Pushed {outcome.branch}. `gh` is not installed, so open the pull request yourself."
            )
        case _:
            return f"{outcome.action.title()} {url}, with {count(len(outcome.changes), 'change')}."
