"""A stand-in for `gh`. Its pull requests are in a JSON file, and their branches in a local bare repository.

As on GitHub, a branch has at most one open pull request, and `pr view BRANCH` shows that or else the latest.
"""

import json
import os
import subprocess
import sys
from pathlib import Path


class GitHub:
    """The tests' side: a bare repository as `origin`, and a folder whose `gh` answers about it."""

    def __init__(self, repo):
        self.bare, self.bin = repo.path.parent / "origin.git", repo.path.parent / "gh-bin"
        repo.git("clone", "-q", "--bare", "--single-branch", "--branch=main", ".", str(self.bare))
        repo.git("remote", "add", "origin", str(self.bare))
        self.bin.mkdir()
        (self.bin / "gh").write_text(f'#!/bin/sh\nexec {sys.executable} -S {__file__} "{self.bare}" "$@"\n')
        (self.bin / "gh").chmod(0o755)
        self.env = {"PATH": f"{self.bin}:{os.environ['PATH']}", "GH_TOKEN": "dummy-token-0123456789"}

    @property
    def pulls(self):
        return _read(self.bare)

    def git(self, *args):
        return _git(self.bare, *args)

    def end(self, state):
        """Close or merge the latest pull request. Its commits stay under refs/pull/."""
        pulls = self.pulls
        self.git("update-ref", f"refs/pull/{len(pulls)}/head", pulls[-1]["head"])
        pulls[-1] |= {"state": state, "headRefOid": self.git("rev-parse", pulls[-1]["head"])}
        _write(self.bare, pulls)


def _git(bare, *args):
    return subprocess.run(
        ["git", "--git-dir", bare, *args], capture_output=True, text=True, check=True
    ).stdout.strip()


def _read(bare):
    file = Path(bare, "pulls.json")
    return json.loads(file.read_text()) if file.exists() else []


def _write(bare, pulls):
    Path(bare, "pulls.json").write_text(json.dumps(pulls))


def _answer(bare, args):
    if not os.environ.get("GH_TOKEN"):
        print("To get started with GitHub CLI, please run:  gh auth login", file=sys.stderr)
        return 4
    pulls = _read(bare)
    latest = {each["head"]: each for each in pulls}
    is_open = {branch for branch, each in latest.items() if each["state"] == "OPEN"}
    match args:
        case ["pr", "view", branch, "--json", fields] if branch in latest:
            shown = latest[branch] | (
                {"headRefOid": _git(bare, "rev-parse", branch)} if branch in is_open else {}
            )
            print(json.dumps({name: shown[name] for name in fields.split(",")}))
        case ["pr", "create", "--head", branch, "--base", base, "--title", title, "--body", body] if (
            branch not in is_open and _git(bare, "rev-list", f"{base}..{branch}")
        ):
            url = f"https://github.invalid/team/project/pull/{len(pulls) + 1}"
            pulls.append(
                {"url": url, "state": "OPEN", "head": branch, "base": base, "title": title, "body": body}
            )
            print(url)
        case ["pr", "edit", branch, "--title", title, "--body", body] if branch in is_open:
            latest[branch].update(title=title, body=body)
        case ["pr", "close", branch, "--comment", _] if branch in is_open:
            latest[branch].update(state="CLOSED", headRefOid=_git(bare, "rev-parse", branch))
        case ["pr", "comment", _, "--edit-last", "--create-if-none", "--body-file", file]:
            Path(bare, "comment.md").write_text(Path(file).read_text())
        case _:
            return 1
    _write(bare, pulls)
    return 0


if __name__ == "__main__":
    sys.exit(_answer(sys.argv[1], sys.argv[2:]))
