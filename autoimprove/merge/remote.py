"""A git remote, reached as the user would reach it: their pre-push hook may scan for secrets or upload large files."""

import re
import threading

from autoimprove.errors import NotReady
from autoimprove.execute import process
from autoimprove.execute.completed import Completed
from autoimprove.system.git import Repository
from autoimprove.system.project import Project

_GIT_S = 600.0


class Remote:
    def __init__(self, project: Project, name: str) -> None:
        if name.startswith("-") or not (address := project.repo.maybe("remote", "get-url", "--push", name)):
            raise NotReady(f"There is no remote named {name}.", f"Add it: git remote add {name} URL")
        self.name = name
        # The address may hold a token.
        self.shown = re.sub(r"(?<=//)[^/]*@", "", address)
        self._address = address
        self._folder = project.folder

    def tips(self, *patterns: str) -> dict[str, str]:
        """By full name, the commit of each ref that matches."""
        done = self._reach("ls-remote", self._address, *patterns)
        return {ref: commit for commit, _, ref in (line.partition("\t") for line in done.stdout.splitlines())}

    def fetch(self, *refs: str) -> None:
        """Bring the commits of these refs. No branch here moves."""
        self._reach("fetch", "--quiet", "--no-tags", "--no-recurse-submodules", self._address, *refs)

    def push(
        self, commit: str, branch: str, *, replacing: str | None = None, cancel: threading.Event | None = None
    ) -> Completed:
        """With `replacing`, the push is forced, but only while the branch is still at that commit."""
        ref = f"refs/heads/{branch}"
        lease = [f"--force-with-lease={ref}:{replacing}"] if replacing else []
        return self._git("push", "--no-follow-tags", *lease, self.name, f"{commit}:{ref}", cancel=cancel)

    def _reach(self, *args: str) -> Completed:
        if not (done := self._git(*args)).ok:
            said = done.tail(500).replace(self._address, self.shown)
            raise NotReady(f"{self.name} cannot be reached: {said}", "Check that `git push` works.")
        return done

    def _git(self, *args: str, cancel: threading.Event | None = None) -> Completed:
        env = {"GIT_TERMINAL_PROMPT": "0"}
        return process.run(["git", *args], cwd=self._folder, timeout_s=_GIT_S, env=env, cancel=cancel)


def default_remote(repo: Repository) -> str:
    """Where `git push` would go."""
    branch = repo.current_branch()
    keys = (f"branch.{branch}.pushRemote", "remote.pushDefault", f"branch.{branch}.remote")
    remotes = repo("remote").split()
    chosen = next((name for key in keys if (name := repo.maybe("config", key)) in remotes), None)
    return chosen or (remotes[0] if len(remotes) == 1 else "origin")
