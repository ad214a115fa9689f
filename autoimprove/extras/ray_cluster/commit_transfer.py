"""Packing commits, and autoimprove itself, for nodes that have neither."""

import io
import secrets
import threading
import zipfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import platformdirs

import autoimprove
from autoimprove.extras.ray_cluster.messages import JobRequest
from autoimprove.journal.setup import Setup
from autoimprove.measure.job import Job
from autoimprove.system import trees
from autoimprove.system.project import Project
from autoimprove.system.resources import bundled

_PROBES = "protocols/probes"
# The same files always make the same snapshot, so a node recognises what it has after a resume.
_FIXED = {
    f"GIT_{role}_{key}": value
    for role in ("AUTHOR", "COMMITTER")
    for key, value in (("NAME", "autoimprove"), ("EMAIL", "autoimprove@localhost"), ("DATE", "@1 +0000"))
}


def own_code() -> bytes:
    """A zip of this very version, so that a node's verdict follows the same rules as a local one."""
    files = {f"autoimprove/_bundled/{_PROBES}/{file.name}": file for file in bundled(_PROBES).glob("*.*")}
    # msgspec is compiled, and may not suit the node. In `spare`, it serves only a node that has none.
    for package, place in ((autoimprove, ""), (platformdirs, ""), (msgspec, "spare/")):
        folder = Path(package.__path__[0])
        for file in (*folder.rglob("*.py"), *folder.glob("*.so")):
            if "_bundled" not in file.relative_to(folder).parts:
                files[place + file.relative_to(folder.parent).as_posix()] = file
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, file in sorted(files.items()):
            archive.writestr(zipfile.ZipInfo(name), file.read_bytes(), zipfile.ZIP_DEFLATED, compresslevel=1)
    return packed.getvalue()


class CommitTransfer:
    """Turns jobs into requests. The holdout files go only with a job that runs the holdout."""

    def __init__(self, project: Project, setup: Setup, *, holdout: bool = False) -> None:
        self._project, self._repo = project, project.repo
        self._hidden = () if holdout else setup.config.hidden
        self._origin = setup.config.origin(project)
        self._session = secrets.token_hex(8)
        self._packing = threading.Lock()
        self._base = self._snapshot(setup.base_commit)

    def base_bundle(self) -> bytes:
        return self._bundle([self._base])

    def request(self, job: Job[Any]) -> JobRequest:
        best, candidate = (self._snapshot(each, "-p", self._base) for each in (job.reference, job.candidate))
        setup = replace(job.setup, base_commit=self._base, settings={})
        bundle = self._bundle([best, candidate], f"^{self._base}")
        ignored = job.setup.config.hidden_links if job.holdout else ()
        # No candidate may run on a node while the holdout is there.
        job = replace(job, setup=setup, reference=best, candidate=candidate, alone=job.alone or job.holdout)
        key, prefix = self._project.key, self._project.prefix
        return JobRequest(job, key, prefix, self._origin, bundle, self._session, self._read(ignored))

    def _read(self, paths: Sequence[str]) -> dict[str, bytes]:
        root = self._repo.work_tree
        files = (
            each for path in paths for each in (root / path, *(root / path).rglob("*")) if each.is_file()
        )
        return {each.relative_to(root).as_posix(): each.read_bytes() for each in files}

    def _snapshot(self, commit: str, *parents: str) -> str:
        tree = trees.with_entries(self._repo, commit, dict.fromkeys(self._hidden))
        return self._repo("commit-tree", "--no-gpg-sign", *parents, "-m", "Snapshot", tree, env=_FIXED)

    def _bundle(self, commits: list[str], *known: str) -> bytes:
        # A bundle can only name refs.
        refs = [f"refs/autoimprove/cluster/{self._project.key}-{place}" for place in range(len(commits))]
        with self._packing:
            try:
                for ref, commit in zip(refs, commits, strict=True):
                    self._repo.set_ref(ref, commit)
                return self._repo.raw("bundle", "create", "--quiet", "-", *refs, *known)
            finally:
                for ref in refs:
                    self._repo.attempt("update-ref", "-d", ref)
