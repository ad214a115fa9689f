"""Commits made as the user would make them: under their name, and signed if they sign."""

import subprocess
from collections.abc import Sequence

from autoimprove.errors import NotReady
from autoimprove.system.git import Repository, clean_environment
from autoimprove.text import one_line, printable


class Author:
    def __init__(self, repo: Repository) -> None:
        self._repo = repo
        self._names = [repo.maybe("var", f"GIT_{role}_IDENT") for role in ("AUTHOR", "COMMITTER")]
        # `commit-tree` does not read this setting itself.
        self._signs = repo("config", "--type=bool", "--default=false", "commit.gpgSign") == "true"

    @property
    def known(self) -> bool:
        return all(self._names)

    @property
    def committer(self) -> str:
        """Their name and address."""
        return (self._names[1] or "").rsplit(" ", 2)[0]

    def could_have_made(self, commit: str, parent: str) -> bool:
        """Whether the commit can join the user's history as it is."""
        if self._signs or not self.known:
            return False
        shown = self._repo("rev-list", "-1", "--format=%P%n%an <%ae>%n%cn <%ce>", commit)
        return shown.split("\n")[1:] == [parent, *(name.rsplit(" ", 2)[0] for name in self._names if name)]

    def commit(self, tree: str, parents: Sequence[str], message: str) -> str:
        if not self.known:
            raise NotReady(
                "git does not know who you are, so nothing was changed.",
                "Run `git config --global user.name NAME` and `git config --global user.email ADDRESS`.",
            )
        argv = ["git", f"--git-dir={self._repo.git_dir}", "commit-tree", *(["-S"] if self._signs else [])]
        # Not through the gateway, which gives up the terminal: a signer may have to ask for a passphrase.
        done = subprocess.run(
            [*argv, *(f"-p{parent}" for parent in parents), tree],
            cwd=self._repo.work_tree,
            env=clean_environment(),
            input=printable(message).encode(errors="replace"),
            capture_output=True,
        )
        if done.returncode:
            said = one_line(done.stderr.decode(errors="replace"), 400)
            raise NotReady(
                f"git could not {'sign' if self._signs else 'make'} a commit, so nothing was changed: {said}",
                "Make `git commit` work in this repository, then run this again.",
            )
        return done.stdout.decode().strip()
