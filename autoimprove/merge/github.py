"""The gateway to GitHub, which is its command `gh`."""

import json
import shutil
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from autoimprove.errors import AutoimproveError, NotReady
from autoimprove.execute import process
from autoimprove.execute.completed import Completed

# From `gh help exit-codes`.
_NEEDS_LOGIN = 4
_CALL_S = 120.0
_PLAIN = {"GH_PROMPT_DISABLED": "1", "GH_FORCE_TTY": "", "CLICOLOR_FORCE": "0", "NO_COLOR": "1"}


class PullRequest(NamedTuple):
    url: str
    # OPEN, CLOSED or MERGED.
    state: str
    # The commit that it shows, which lags behind a push.
    head: str


class GitHub:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.cancel = threading.Event()

    @staticmethod
    def installed() -> bool:
        return shutil.which("gh") is not None

    def require_reachable(self) -> None:
        if not self.installed():
            raise NotReady("This needs the GitHub CLI.", "Install `gh`, then run `gh auth login`.")
        # Unlike `gh auth status`, this also shows that gh can tell which repository is meant.
        if not (done := self.run(["gh", "repo", "view", "--json", "name"])).ok:
            raise NotReady(f"gh cannot reach this repository: {done.tail(300)}", "See `gh auth status`.")

    def pull_request(self, branch: str) -> PullRequest | None:
        """The branch's open pull request, or else its latest."""
        done = self.run(["gh", "pr", "view", branch, "--json", "url,state,headRefOid"])
        try:
            found = json.loads(done.stdout)
            return PullRequest(found["url"], found["state"], found.get("headRefOid", "")) if done.ok else None
        except (ValueError, TypeError, KeyError):
            return None

    def create(self, branch: str, title: str, body: str, base: str | None = None) -> str:
        """Open a pull request, and return its address."""
        done = self._describe(
            branch, ["create", "--head", branch, *(["--base", base] if base else [])], title, body
        )
        return done.stdout.strip().rpartition("\n")[2]

    def edit(self, branch: str, title: str, body: str) -> None:
        self._describe(branch, ["edit", branch], title, body)

    def close(self, branch: str, comment: str) -> None:
        if not (done := self.run(["gh", "pr", "close", branch, "--comment", comment])).ok:
            raise AutoimproveError(f"`gh pr close` {done.failure}: {done.tail(500)}", "Close it on the site.")

    def run(self, argv: Sequence[str]) -> Completed:
        """Run `gh`, or a command of the user's that calls it."""
        done = process.run(argv, cwd=self._folder, timeout_s=_CALL_S, env=_PLAIN, cancel=self.cancel)
        if done.exit_code == _NEEDS_LOGIN:
            raise NotReady("gh is not logged in.", "Run `gh auth login`, then the same command again.")
        return done

    def _describe(self, branch: str, args: list[str], title: str, body: str) -> Completed:
        done = self.run(["gh", "pr", *args, "--title", title, "--body", body])
        if not done.ok:
            raise AutoimproveError(
                f"{branch} is pushed, but `gh pr {args[0]}` {done.failure}: {done.tail(500)}",
                "Mend that, then run the same command again. Or open the pull request yourself.",
            )
        return done
