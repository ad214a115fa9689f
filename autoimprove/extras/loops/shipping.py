"""`Push to:`, where a commit is checked by pushing it to a pull request and waiting for CI."""

import itertools
import shlex
import threading

from autoimprove.dialog import YES_NO, Question
from autoimprove.errors import NotReady
from autoimprove.extras.loops.github import PullRequestChecks, failed_checks
from autoimprove.journal.state import RunState
from autoimprove.journal.verdict import Verdict
from autoimprove.measure.job import Context
from autoimprove.merge.remote import Remote
from autoimprove.readiness.try_out import Tried
from autoimprove.spec.model import Spec
from autoimprove.system.resources import render
from autoimprove.system.secrets import redact
from autoimprove.text import clip, slug, some
from autoimprove.wizard.guide import Guide


class ShipChecker:
    local = False

    def __init__(self, guide: Guide, remote: str) -> None:
        self._dialog, self._project, self._repo = guide.dialog, guide.project, guide.project.repo
        self._remote = Remote(guide.project, remote)
        self._agreed: tuple[str, str] | None = None
        self.url: str | None = None

    def branch(self, spec: Spec, earlier: RunState | None) -> str:
        """The first name that HEAD can be pushed to without force."""
        repo, head, tips = self._repo, self._repo.head(), self._remote_tips()
        if "HEAD" in tips and repo.is_ancestor(head, tips["HEAD"]):
            raise NotReady(
                f"There is nothing to ship: {self._remote.name}'s default branch has all your commits.",
                "Commit your work, then run this again.",
            )
        stem = f"autoimprove/ship-{slug(repo.current_branch() or head[:7])}"

        def usable(name: str) -> bool:
            archived = earlier and earlier.branch == name and not repo.is_checked_out(name)
            tip = tips.get(f"refs/heads/{name}")
            free_here = archived or not repo.resolve(f"refs/heads/{name}")
            return bool(free_here) and (tip is None or repo.is_ancestor(tip, head))

        return next(filter(usable, itertools.chain([stem], (f"{stem}-{n}" for n in itertools.count(2)))))

    def unjudged(self, state: RunState) -> str | None:
        tip = self._remote_tips().get(f"refs/heads/{state.branch}")
        pinned = self._repo("for-each-ref", "--format=%(objectname)", f"refs/autoimprove/{state.run_id}/")
        return tip if tip in pinned.split() and self._repo.resolve(f"{tip}^") == state.best_commit else None

    def first(self, tried: Tried, commit: str, branch: str) -> Verdict:
        spec = tried.subject.spec
        assert spec.check.test
        self._branch, self._timeout_s = branch, spec.check.timeout_s
        self._command = spec.check.test.replace("{branch}", shlex.quote(branch))
        self._pull_request = PullRequestChecks(self._project.folder, branch)
        self._pull_request.github.require_reachable()
        self._pull_request.require_not_ended(commit)
        self._ask(commit)
        self._push(commit)
        message = self._repo("log", "-1", "--no-show-signature", "--format=%s%n%b", commit)
        title, _, body = message.partition("\n")
        body = render("loops/pull-request.md", body=clip(body.strip(), 20_000), name=spec.name).strip()
        self.url = self._pull_request.open(clip(title, 200) or branch, body)
        self._dialog.step("Pushed", True, f"{self.url}; waiting for its checks")
        return self._verdict(commit)

    def check(self, commit: str, context: Context) -> Verdict:
        self._pull_request.github.cancel = context.cancel
        context.phase("pushing")
        self._push(commit, context.cancel)
        context.phase("waiting for the checks")
        return self._verdict(commit)

    def _ask(self, commit: str) -> None:
        # On a schedule, a new commit of the user's is a new question.
        if self._agreed == (terms := (self._branch, self._repo.head())):
            return
        text = (
            f"Push {commit[:7]} to {self._branch} on {self._remote.name} ({self._remote.shown}), "
            "open a pull request, and push each of the agent's fixes to it?"
        )
        # With no default, so that --yes alone publishes nothing.
        if self._dialog.ask(Question("push", text, None, YES_NO)) != "yes":
            raise NotReady("Nothing was pushed.", "Run this again when you are ready.")
        self._agreed = terms

    def _push(self, commit: str, cancel: threading.Event | None = None) -> None:
        if not (done := self._remote.push(commit, self._branch, cancel=cancel)).ok:
            raise NotReady(
                f"The push to {self._branch} was refused, and is never forced:\n{done.tail(800)}",
                "If someone else has pushed there, merge that branch into yours. Then run this again.",
            )

    def _verdict(self, commit: str) -> Verdict:
        done = self._pull_request.verdict(commit, self._command, self._timeout_s)
        if done.ok:
            return Verdict("kept", "the checks are green", runs=1)
        output = redact(f"{done.stdout[-2000:]}\n{self._pull_request.logs(done)}").strip()[-12_000:]
        return Verdict("kept_equal", f"failed: {some(failed_checks(done), 3)}", runs=1, output=output)

    def _remote_tips(self) -> dict[str, str]:
        return self._remote.tips("HEAD", "refs/heads/autoimprove/*")
