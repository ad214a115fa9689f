"""The gateway to git. It uses plumbing, fires no hook, signs nothing and never touches the user's index."""

import io
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import IO

from autoimprove.errors import AutoimproveError, NotReady

OLDEST_VERSION = (2, 25)
INSTALL_LFS = "Install git-lfs, or put its folder on PATH. Then run: git lfs install && git lfs pull"

_ABSENT = "000000"
SYMLINK = "120000"
SUBMODULE = "160000"

_OBJECT_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_LFS_FAILURE = re.compile(r"git-lfs|filter '?lfs")
_SETTINGS = (
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.quotePath=false",
    # The journal names commits, so they must reach the disk before it does.
    "core.fsync=committed,reference",
    "gc.auto=0",
    "maintenance.auto=false",
    "submodule.recurse=false",
)
# A private index must see every file, and every change to one, whatever the user has configured.
_PRIVATE_INDEX_SETTINGS = (
    "core.sparseCheckout=false",
    "core.splitIndex=false",
    "core.untrackedCache=false",
    "core.ignoreStat=false",
    "core.trustctime=true",
    "core.checkStat=default",
    "core.safecrlf=false",
    "index.sparse=false",
)
# These point git at a repository; settings such as GIT_SSH_COMMAND stay.
_GIT_LOCATIONS = frozenset(
    f"GIT_{name}"
    for name in (
        *("DIR", "WORK_TREE", "INDEX_FILE", "COMMON_DIR", "OBJECT_DIRECTORY", "NAMESPACE", "PREFIX"),
        *("ALTERNATE_OBJECT_DIRECTORIES", "QUARANTINE_PATH", "IMPLICIT_WORK_TREE", "GRAFT_FILE", "CONFIG"),
        *("SHALLOW_FILE", "REPLACE_REF_BASE", "EXTERNAL_DIFF", "DIFF_OPTS", "INDEX_VERSION"),
        *("LITERAL_PATHSPECS", "GLOB_PATHSPECS", "NOGLOB_PATHSPECS", "ICASE_PATHSPECS"),
    )
)


def clean_environment() -> dict[str, str]:
    """The user's environment, less whatever would aim git at their repository."""
    return {name: value for name, value in os.environ.items() if name not in _GIT_LOCATIONS}


class GitError(AutoimproveError):
    """A git command failed."""


@dataclass(frozen=True)
class Entry:
    """A file in a tree. Paths in this module are relative to the repository's root."""

    mode: str
    oid: str


@dataclass(frozen=True)
class FileChange:
    path: str
    old: Entry | None
    new: Entry | None


class Git:
    """Runs git against one git directory and work tree, both named explicitly."""

    def __init__(
        self, git_dir: Path, work_tree: Path, index: Path | None = None, settings: Sequence[str] = ()
    ) -> None:
        self.git_dir = git_dir
        self.work_tree = work_tree
        self._env = {**clean_environment(), "GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0"}
        self._env |= {"LC_ALL": "C", **({"GIT_INDEX_FILE": str(index)} if index else {})}
        self._argv = ["git", "--literal-pathspecs", f"--git-dir={git_dir}", f"--work-tree={work_tree}"]
        self.settings = settings
        for setting in (*_SETTINGS, *(_PRIVATE_INDEX_SETTINGS if index else ()), *settings):
            self._argv += ["-c", setting]

    def attempt(
        self,
        *args: str,
        stdin: bytes = b"",
        env: Mapping[str, str] | None = None,
        into: IO[bytes] | None = None,
    ) -> "subprocess.CompletedProcess[bytes]":
        return subprocess.run(
            [*self._argv, *args],
            cwd=self.work_tree,
            env={**self._env, **env} if env else self._env,
            input=stdin,
            stdout=into or subprocess.PIPE,
            stderr=subprocess.PIPE,
            # Out of reach of Ctrl-C, which would leave lock files and half-made checkouts.
            start_new_session=True,
        )

    def raw(
        self,
        *args: str,
        stdin: bytes = b"",
        env: Mapping[str, str] | None = None,
        into: IO[bytes] | None = None,
    ) -> bytes:
        """With `into`, the output goes to that file. git's own `--output` crashes in older versions."""
        result = self.attempt(*args, stdin=stdin, env=env, into=into)
        if result.returncode:
            message = result.stderr.decode(errors="replace").strip()
            if _LFS_FAILURE.search(message) and not shutil.which("git-lfs"):
                raise NotReady("This repository uses Git LFS, but git-lfs is not on PATH.", INSTALL_LFS)
            remedy = "Free some disk space, then run the same command again." if _disk_full(message) else ""
            verb = next(each for each in args if each != "-c" and "=" not in each)
            raise GitError(f"git {verb} failed: {message}", remedy)
        return result.stdout or b""

    def __call__(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> str:
        return os.fsdecode(self.raw(*args, stdin=stdin, env=env)).removesuffix("\n")

    def maybe(self, *args: str) -> str | None:
        """The output, or None if git says no."""
        result = self.attempt(*args)
        return None if result.returncode else os.fsdecode(result.stdout).removesuffix("\n")

    def fields(self, *args: str, stdin: bytes = b"") -> list[str]:
        """The output of a command that was given `-z`."""
        return os.fsdecode(self.raw(*args, stdin=stdin)).split("\0")[:-1]


class Repository(Git):
    """The user's repository."""

    def __init__(self, git_dir: Path, work_tree: Path, common_dir: Path) -> None:
        super().__init__(git_dir, work_tree)
        self.common_dir = common_dir
        # What this process has done or seen, and need not ask git about at every experiment.
        self._trees: dict[str, str] = {}
        self._reachable: set[str] = set()
        self._remembered = lru_cache(maxsize=8)(self.raw)

    @classmethod
    def containing(cls, folder: Path) -> "Repository":
        argv = ["git", "rev-parse", "--absolute-git-dir", "--show-toplevel", "--git-common-dir"]
        _require_git(shutil.which("git"))
        if not folder.is_dir():
            raise NotReady(f"There is no folder {folder}.", "Check the path.")
        found = subprocess.run(argv, cwd=folder, env=clean_environment(), capture_output=True)
        if found.returncode:
            said = found.stderr.decode(errors="replace").strip()
            if "safe.directory" in said:
                raise NotReady(
                    f"git refuses the repository at {folder}, which belongs to another user.",
                    f"Run this as its owner. Or, if you trust it: {said.splitlines()[-1].strip()}",
                )
            raise NotReady(
                f"{folder} is not in a git repository that can be used ({said}).",
                "For a new project, run: git init && git add -A && git commit -m 'Start'",
            )
        git_dir, root, common = os.fsdecode(found.stdout).removesuffix("\n").split("\n")
        return cls(Path(git_dir), Path(root), (folder / common).resolve())

    def resolve(self, revision: str) -> str | None:
        """The commit that a name stands for."""
        if revision.startswith("-"):
            return None
        return self.maybe("rev-parse", "--verify", "--quiet", f"{revision}^{{commit}}")

    def head(self) -> str:
        if commit := self.resolve("HEAD"):
            return commit
        raise NotReady("This repository has no commit yet.", "Run: git add -A && git commit -m 'Start'")

    def current_branch(self) -> str | None:
        ref = self.maybe("symbolic-ref", "--quiet", "HEAD")
        return ref.removeprefix("refs/heads/") if ref else None

    def is_checked_out(self, branch: str) -> bool:
        return f"branch refs/heads/{branch}" in self("worktree", "list", "--porcelain").splitlines()

    def unused_branch(self, wanted: str) -> str:
        name, suffix = wanted, 1
        while self.resolve(f"refs/heads/{name}"):
            suffix += 1
            name = f"{wanted}-{suffix}"
        return name

    def set_ref(self, ref: str, commit: str, *, expected: str | None = None) -> None:
        """With `expected`, only if the ref is still there; the empty string means it must be new."""
        self("update-ref", "-m", "autoimprove", ref, commit, *([] if expected is None else [expected]))
        if ref.startswith("refs/autoimprove/"):
            self._reachable.add(commit)

    def has_ref_to(self, commit: str) -> bool:
        if commit not in self._reachable and self("for-each-ref", "--count=1", f"--points-at={commit}"):
            self._reachable.add(commit)
        return commit in self._reachable

    def is_ancestor(self, earlier: str, later: str) -> bool:
        return self.maybe("merge-base", "--is-ancestor", earlier, later) is not None

    def keep_reachable(self, commit: str) -> str:
        """Save someone's work from garbage collection. Returns the short name to tell them."""
        self.set_ref(f"refs/autoimprove/saved/{commit[:12]}", commit)
        return commit[:12]

    def tree_of(self, commit: str) -> str:
        return self._trees.get(commit) or self._about([commit], "rev-parse", f"{commit}^{{tree}}").strip()

    def paths(self, tree: str) -> list[str]:
        """Of every file in a tree."""
        return self._about([tree], "ls-tree", "-r", "-z", "--name-only", tree).split("\0")[:-1]

    def entries(self, tree: str, paths: Iterable[str] = ()) -> dict[str, Entry]:
        """Every file in a tree, or only those at or under `paths`."""
        found = {}
        for row in self._about([tree], "ls-tree", "-r", "-z", tree, "--", *paths).split("\0")[:-1]:
            details, path = row.split("\t", 1)
            mode, _, oid = details.split()
            found[path] = Entry(mode, oid)
        return found

    def changes(self, old: str, new: str) -> list[FileChange]:
        command = ("diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", old, new)
        return parse_changes(self._about([old, new], *command).split("\0")[:-1])

    def diff(self, old: str, new: str, *options: str) -> str:
        patch = self.raw("diff-tree", "-p", "--no-renames", "--no-ext-diff", *options, old, new)
        return patch.decode(errors="replace")

    def lines_changed(self, old: str, new: str) -> int:
        """Lines added plus lines removed. A renamed file counts only its edits, and a binary one nothing."""
        rows = self("diff-tree", "-r", "-M", "--numstat", old, new).splitlines()
        return sum(int(each) for row in rows for each in row.split("\t")[:2] if each.isdecimal())

    def read_blob(self, oid: str) -> bytes:
        return self.raw("cat-file", "blob", oid)

    def read_blobs(self, oids: Sequence[str]) -> list[bytes | None]:
        """Many at the cost of one process. None stands for one that is not in the repository."""
        asked = "".join(f"{oid}\n" for oid in oids).encode()
        stream = io.BytesIO(self.raw("cat-file", "--batch", stdin=asked) if oids else b"")
        blobs: list[bytes | None] = []
        for _ in oids:
            size = stream.readline().split()[-1]
            blobs.append(None if size == b"missing" else stream.read(int(size) + 1)[:-1])
        return blobs

    def write_blob(self, content: bytes) -> str:
        return self("hash-object", "-w", "--stdin", stdin=content)

    def merge_texts(self, sides: Mapping[str, bytes]) -> tuple[bytes | None, bool]:
        """Ours, the base and theirs, by their labels. Returns the result (None if binary), and whether it is clean."""
        with tempfile.TemporaryDirectory(prefix="autoimprove-") as scratch:
            for label, content in sides.items():
                Path(scratch, label).write_bytes(content)
            labels, files = [f"-L{label}" for label in sides], [f"{scratch}/{label}" for label in sides]
            done = self.attempt("merge-file", "--stdout", *labels, *files)
        return done.stdout if 0 <= done.returncode < 128 else None, not done.returncode

    def commit(self, tree: str, parent: str | None, message: str) -> str:
        parents = ["-p", parent] if parent else []
        text = message.replace("\0", "").encode(errors="replace")
        commit = self("commit-tree", "--no-gpg-sign", *parents, tree, stdin=text, env=self._identity)
        self._trees[commit] = tree
        return commit

    def uncommitted(self) -> dict[str, str]:
        """Two-letter status codes by path; `??` is untracked."""
        rows = self.fields("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
        return {row[3:]: row[:2] for row in rows}

    def lfs_files(self) -> list[str]:
        """The tracked files that Git LFS stores."""
        rows = self.fields("check-attr", "-z", "--stdin", "filter", stdin=self.raw("ls-files", "-z"))
        return [path for path, value in zip(rows[::3], rows[2::3], strict=True) if value == "lfs"]

    @cached_property
    def history_files(self) -> dict[str, bytes]:
        """What `git describe` and `git log` need in a throwaway repository that borrows these objects."""
        files = {"packed-refs": self.raw("for-each-ref", "--format=%(objectname) %(refname)", "refs/tags")}
        if (shallow := self.common_dir / "shallow").exists():
            files["shallow"] = shallow.read_bytes()
        return files

    def _about(self, revisions: Sequence[str], *args: str) -> str:
        """What a command says of `revisions`. Objects never change, so git is not asked again about the same ids."""
        ask = self._remembered if all(map(_OBJECT_ID.fullmatch, revisions)) else self.raw
        return os.fsdecode(ask(*args))

    @cached_property
    def _identity(self) -> dict[str, str]:
        """The user's identity where they have set one, and otherwise ours."""
        fallback = {"name": "autoimprove", "email": "autoimprove@localhost"}
        return {
            variable: value
            for key, value in fallback.items()
            if not self.maybe("config", f"user.{key}")
            for role in ("AUTHOR", "COMMITTER")
            if not self._env.get(variable := f"GIT_{role}_{key.upper()}")
        }


def parse_changes(fields: Sequence[str]) -> list[FileChange]:
    """From the raw output of one of git's diff commands, with `-z` and no renames."""
    found = []
    for details, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old_oid, new_oid, _ = details[1:].split()
        found.append(FileChange(path, _entry(old_mode, old_oid), _entry(new_mode, new_oid)))
    return found


def nul_separated(items: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(item) + b"\0" for item in items)


@cache
def _require_git(program: str | None) -> None:
    needed = ".".join(map(str, OLDEST_VERSION))
    if not program:
        raise NotReady("git is not installed.", f"Install git {needed} or later, then run this again.")
    asked = subprocess.run([program, "--version"], capture_output=True, text=True, errors="replace")
    if asked.returncode:
        # On macOS it is a stub until the developer tools are installed, and says so.
        raise NotReady(f"git does not run: {asked.stderr.strip()}", "Make `git --version` work first.")
    found = re.search(r"(\d+)\.(\d+)(?:\.\d+)?", asked.stdout)
    if found and (int(found[1]), int(found[2])) < OLDEST_VERSION:
        raise NotReady(
            f"git {found[0]} is too old: autoimprove needs {needed} or later.",
            f"Install a newer git, ahead of {program} on PATH.",
        )


def _entry(mode: str, oid: str) -> Entry | None:
    return None if mode == _ABSENT else Entry(mode, oid)


def _disk_full(message: str) -> bool:
    return any(sign in message for sign in ("No space left", "Out of diskspace", "quota exceeded"))
