"""Proving that `run` and `test` execute the workspace's files, by breaking those files on purpose."""

import posixpath
import re
import secrets
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import psutil

from autoimprove.execute import sandbox
from autoimprove.execute.process import bash
from autoimprove.journal.setup import Setup
from autoimprove.measure.checkout_pair import FIRST_PAIR, CheckoutPair
from autoimprove.measure.sample import Failure
from autoimprove.spec.model import Check
from autoimprove.system import trees
from autoimprove.system.checkout import is_manifest
from autoimprove.system.git import Entry
from autoimprove.system.project import Project

# Valid syntax, so that a linter in the command does not pass for execution.
_RAISES = {
    (".py",): 'raise RuntimeError("{}")\n',
    (".js", ".mjs", ".cjs", ".ts", ".mts", ".jsx", ".tsx"): 'throw new Error("{}");\n',
    (".sh", ".bash"): "#!/bin/sh\necho {} >&2\nexit 97\n",
    (".rb",): 'raise "{}"\n',
    (".pl", ".pm"): 'die "{}";\n',
    (".php",): '<?php throw new Exception("{}");\n',
    (".lua",): 'error("{}")\n',
    (".r",): 'stop("{}")\n',
}
_OUTSIDE_STATE = re.compile(
    r"\b(kubectl|helm|terraform|pulumi|psql|mysql|mongosh|redis-cli|ssh|scp|aws|gcloud|az|docker\s+push|deploy)\b"
)
_LOCAL_SERVER = re.compile(r"localhost|127\.0\.0\.1|\[::1\]|0\.0\.0\.0")
# Readiness's first run uses it too, so that a score that depends on the seed can be compared.
SEED = 1


@dataclass(frozen=True)
class CanaryResult:
    setup: Setup
    # The commands that did not notice, even after repairs.
    blind: tuple[str, ...] = ()
    repairs: tuple[str, ...] = ()


def outside_tool(check: Check) -> str | None:
    """A program in the commands that could carry broken files beyond this machine's folders."""
    found = _OUTSIDE_STATE.search(f"{check.test or ''}\n{check.run or ''}")
    return found[1] if found else None


class Canary:
    """`files` are the scope's, relative to the repository's root. `score` is what `run` gave with SEED."""

    def __init__(
        self, project: Project, check: Check, setup: Setup, files: Sequence[str], score: float | None
    ) -> None:
        self._project, self._check, self._setup, self._files, self._score = (
            project,
            check,
            setup,
            files,
            score,
        )
        if check.setup:
            # A broken manifest would fail `setup`, which says nothing about `run`.
            self._files = [path for path in files if not is_manifest(path)] or files
        self._tracked = project.repo.entries(setup.base_commit)

    def probe(self) -> CanaryResult:
        commands = tuple(name for name in ("test", "run", "same") if getattr(self._check, name))
        finding = CanaryResult(self._setup, commands)
        # Packages go first: a script that is run directly would hide a package imported from elsewhere.
        packaged = [path for path in self._files if path.endswith(".py") and self._package_of(path)]
        for files in (packaged, self._files) if 0 < len(packaged) < len(self._files) else (self._files,):
            if finding.blind:
                finding = self._probe_with(files, finding)
        return finding

    def disconnect(self) -> str | None:
        """Evidence that a blind `run` measures something other than the workspace."""
        run, root = self._check.run or "", self._project.repo.work_tree
        if any(str(root / path) in run for path in self._files) or f"cd {root}" in run:
            return f"`run` names your checkout, {root}, so it measures your files and not the candidate's."
        if server := _server_in(root):
            return f"`run` seems to measure a server that is already running from your checkout ({server})."
        if _LOCAL_SERVER.search(run) and all(_raising(path) for path in self._files):
            return "`run` seems to measure a server that is already running, which never sees the candidate."
        return None

    def _probe_with(self, files: Sequence[str], finding: CanaryResult) -> CanaryResult:
        broken, compiled = self._broken(files), 2 * sum(bool(_raising(path)) for path in files) < len(files)
        finding = replace(finding, blind=self._blind(finding.setup, broken, finding.blind, compiled))
        for repair, change in self._repairs():
            if not finding.blind:
                break
            setup = replace(finding.setup, config=replace(finding.setup.config, **change))  # type: ignore[arg-type]
            blind = self._blind(setup, broken, finding.blind, compiled)
            if blind != finding.blind and self._passes(setup):
                finding = CanaryResult(setup, blind, (*finding.repairs, repair))
        return finding

    def _repairs(self) -> Iterator[tuple[str, dict[str, tuple[str, ...]]]]:
        modules = [path for path in self._files if path.endswith(".py")]
        roots = dict.fromkeys(posixpath.dirname(self._package_of(path) or path) for path in modules)
        if modules:
            yield "PYTHONPATH", {"python_path": tuple(roots)[:20]}
        if self._check.sandbox != "off" and sandbox.available() == "bubblewrap":
            yield "a bind mount", {"mirrors": tuple(dict.fromkeys(map(self._mirror_for, self._files)))[:200]}

    def _package_of(self, path: str) -> str | None:
        """The outermost Python package that holds the file."""
        package, folder = None, posixpath.dirname(path)
        while folder:
            parent = posixpath.dirname(folder)
            if f"{folder}/__init__.py" in self._tracked or posixpath.basename(parent) == "src":
                package = folder
            folder = parent
        return package

    def _mirror_for(self, path: str) -> str:
        """The widest folder around the file that holds no link, since a mirrored link would point at itself."""
        parts = path.split("/")
        prefixes = ("/".join(parts[:length]) for length in range(1, len(parts)))
        links = self._setup.config.links
        return next(
            (each for each in prefixes if not any(link.startswith(f"{each}/") for link in links)), path
        )

    def _broken(self, files: Sequence[str]) -> str:
        repo, token = self._project.repo, f"autoimprove-canary-{secrets.token_hex(4)}"
        blobs: dict[str, str] = {}
        entries = {}
        for path in files:
            if (entry := self._tracked.get(path)) and entry.mode.startswith("100"):
                text = _raising(path).format(token) or f"}}{{ {token} ][ \\\n" * 97
                blobs[text] = blobs.get(text) or repo.write_blob(text.encode())
                entries[path] = Entry(entry.mode, blobs[text])
        return repo.commit(
            trees.with_entries(repo, self._setup.base_commit, entries), self._setup.base_commit, token
        )

    def _checkouts(self, setup: Setup, commit: str) -> CheckoutPair:
        checkouts = CheckoutPair(self._project, self._check, setup, FIRST_PAIR)
        checkouts.stage(commit, commit)
        return checkouts

    def _blind(self, setup: Setup, broken: str, commands: tuple[str, ...], compiled: bool) -> tuple[str, ...]:
        checkouts, blind = self._checkouts(setup, broken), []
        try:
            checkouts.test("candidate", SEED)
            blind.append("test")
        except Failure:
            if compiled and (setup.config.by_products or self._check.build):
                return ()  # The tests compile what `run` uses, and would have stopped it.
        if "run" in commands and not self._run_notices(checkouts):
            blind.append("run")
        if "same" in commands and not self._same_notices(checkouts):
            blind.append("same")
        return tuple(name for name in blind if name in commands)

    def _same_notices(self, checkouts: CheckoutPair) -> bool:
        argv = bash(self._check.same or "", pipefail=True)
        try:
            checkouts.prepare("baseline", SEED)
            intact = checkouts.execute("baseline", "same", argv, SEED)
            broken = checkouts.execute("candidate", "same", argv, SEED)
        except Failure:
            return True
        return not broken.ok or intact.digest != broken.digest

    def _run_notices(self, checkouts: CheckoutPair) -> bool:
        try:
            reading = checkouts.run("candidate", SEED).score
            if not reading or reading.value == self._score:
                return False
            # A different score means something only if the unbroken code repeats its own.
            again = self._checkouts(checkouts.setup, checkouts.setup.base_commit).run("candidate", SEED).score
        except Failure:
            return True
        return bool(again and again.value == self._score and not self._check.metered)

    def _passes(self, setup: Setup) -> bool:
        """Whether the unbroken files still work, so that it was not the repair that failed the commands."""
        checkouts = self._checkouts(setup, setup.base_commit)
        try:
            checkouts.test("candidate", SEED)
            if self._check.run:
                checkouts.run("candidate", SEED)
        except Failure:
            return False
        return True


def _raising(path: str) -> str:
    return next((code for endings, code in _RAISES.items() if path.lower().endswith(endings)), "")


def _server_in(root: Path) -> str | None:
    """A process that works in the checkout and listens on a port."""
    for process in psutil.process_iter(["cwd", "name"]):
        try:
            if process.info["cwd"] and Path(process.info["cwd"]).is_relative_to(root):
                ports = [
                    each.laddr.port for each in process.net_connections() if each.status == psutil.CONN_LISTEN
                ]
                if ports:
                    return f"{process.info['name']}, process {process.pid}, port {ports[0]}"
        except psutil.Error:
            continue
    return None
