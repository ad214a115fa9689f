"""A pull request and its checks, through `gh`."""

import re
import time
from pathlib import Path

from autoimprove.errors import AutoimproveError, Cancelled, NotReady
from autoimprove.execute import process
from autoimprove.execute.completed import Completed
from autoimprove.merge.github import GitHub
from autoimprove.text import duration, some

# gh's documented exit status for checks that have not ended.
PENDING = 8

FIRST_POLL_S = 1.0
LONGEST_POLL_S = 30.0
# After a push it takes a while for checks to appear, and the quick ones may finish before the rest do.
NO_CHECKS_S = 180.0
SETTLE_S = 10.0
_MOST_FAULTS = 5
_MOST_LOGS = 3


class PullRequestChecks:
    def __init__(self, folder: Path, branch: str) -> None:
        self.github = GitHub(folder)
        self._branch = branch

    def require_not_ended(self, commit: str) -> None:
        """Otherwise the same commits would get a second pull request."""
        found = self.github.pull_request(self._branch)
        if found and found.head == commit and found.state != "OPEN":
            raise NotReady(
                f"These commits were in {found.url}, which is {found.state.lower()}.",
                "Reopen it, or commit something new.",
            )

    def open(self, title: str, body: str) -> str:
        """The address of the branch's open pull request, which is made if there is none."""
        found = self.github.pull_request(self._branch)
        return found.url if found and found.state == "OPEN" else self.github.create(self._branch, title, body)

    def verdict(self, commit: str, command: str, timeout_s: float) -> Completed:
        """Run `command` until the checks of `commit` have all ended. A pass has to be seen twice."""
        started, wait_s, faults, passed = time.monotonic(), FIRST_POLL_S, 0, False
        while True:
            view = self.github.pull_request(self._branch)
            # Until the pull request shows the new commit, its checks are those of the last one.
            done = (
                self.github.run(process.bash(command, pipefail=True))
                if view and view.head == commit
                else None
            )
            states = {state for _, state, _ in _rows(done)} if done else set()
            waited_s = time.monotonic() - started
            if done and done.ok:
                _require_none_cancelled(done)
                if passed:
                    return done
            elif done and "fail" in states and "pending" not in states and done.exit_code != PENDING:
                return done
            passed = bool(done and done.ok)
            absent = bool(done and "checks reported" in done.stderr and not states)
            broken = bool(done and not (passed or states or absent or done.exit_code == PENDING))
            faults = faults + 1 if broken or not view else 0
            if faults == _MOST_FAULTS:
                said = done.tail(300) if done else "it does not find the pull request"
                raise AutoimproveError(f"gh keeps failing: {said}", "Run the same command once it works.")
            if view and absent and waited_s > min(NO_CHECKS_S, timeout_s):
                raise NotReady(
                    f"No check has started on {view.url}, so nothing says that it is green.",
                    "Set up CI for pull requests, or resolve a conflict that holds it back. Then run this again.",
                )
            if waited_s > timeout_s and not passed:
                raise NotReady(
                    f"The checks of {commit[:7]} have not ended after {duration(timeout_s)}.",
                    "Run the same command to go on waiting.",
                )
            if self.github.cancel.wait(SETTLE_S if passed else wait_s):
                raise Cancelled
            wait_s = min(LONGEST_POLL_S, wait_s * 1.5)

    def logs(self, done: Completed) -> str:
        """The failed steps' output, where the checks are GitHub Actions."""
        links = " ".join(link for _, state, link in _rows(done) if state == "fail")
        runs = list(dict.fromkeys(re.findall(r"/actions/runs/(\d+)", links)))[:_MOST_LOGS]
        logs = [self.github.run(["gh", "run", "view", run, "--log-failed"]).stdout for run in runs]
        # Each line starts with its job, step and time, which would crowd out the rest.
        bare = [re.sub(r"(?m)^.*\t\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ", "", log) for log in logs]
        return "\n".join("\n".join(log.splitlines()[-80:]) for log in bare)


def failed_checks(done: Completed) -> list[str]:
    return [name for name, state, _ in _rows(done) if state == "fail"]


def _rows(done: Completed) -> list[tuple[str, str, str]]:
    """Each check's name, state and link, as `gh pr checks` prints them into a pipe."""
    rows = [line.split("\t") for line in done.stdout.splitlines()]
    return [(row[0], row[1], row[3]) for row in rows if len(row) > 3]


def _require_none_cancelled(done: Completed) -> None:
    """gh lists a cancelled check as failed, yet exits 0."""
    if cancelled := failed_checks(done):
        raise NotReady(
            f"{some(cancelled)} was cancelled, so it has not passed.",
            "Start it again with `gh run rerun`, then run the same command.",
        )
