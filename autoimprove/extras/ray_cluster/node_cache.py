"""What a node keeps between jobs: the project's objects, and checkouts with their `setup:` done."""

import fcntl
import itertools
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from autoimprove.extras.ray_cluster.messages import JobRequest
from autoimprove.measure.checkout_pair import CheckoutPair, clean_checkouts
from autoimprove.measure.job import Job
from autoimprove.structs import fields_of, replaceable
from autoimprove.system.checkout_config import CheckoutConfig, Origin
from autoimprove.system.checkout_extras import link as link_folder
from autoimprove.system.files import remove
from autoimprove.system.git import clean_environment
from autoimprove.system.project import Project, home
from autoimprove.system.store import try_lock


@replaceable
class _NodeConfig(CheckoutConfig, frozen=True):
    """Also shields the user's own checkout, wherever this node can see it."""

    users: Origin | None = None

    def origin(self, project: Project) -> Origin:
        assert self.users
        return replace(self.users, guarded=(*self.users.guarded, *super().origin(project).guarded))


def open_cache(request: JobRequest, scratch: Path) -> Project | None:
    """This node's repository for the project, holding the job's commits. None if it needs the base bundle."""
    origin, base = request.origin, request.job.setup.base_commit
    # The holdout leaves nothing behind: `scratch` is deleted with the task.
    place = scratch if request.job.holdout else home() / "cluster"
    root = place / request.key / (origin.work_tree.name or "project")
    (root / request.prefix).mkdir(parents=True, exist_ok=True)
    with Path(f"{root}.lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (root / ".git/HEAD").exists():
            kind = ["--object-format=sha256"] if len(base) == 64 else []
            subprocess.run(["git", "init", "--quiet", *kind], cwd=root, env=clean_environment(), check=True)
        project = Project(root / request.prefix)
        if not project.repo.resolve(f"refs/bases/{base}"):
            if not (scratch / "base.bundle").exists():
                return None
            project.repo("bundle", "unbundle", str(scratch / "base.bundle"))
            project.repo.set_ref(f"refs/bases/{base}", base)
        (scratch / "job.bundle").write_bytes(request.bundle)
        project.repo("bundle", "unbundle", str(scratch / "job.bundle"))
        for path, content in request.ignored_holdout.items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_bytes(content)
        _lay_links(root, request)
    return project


def missing_links(request: JobRequest) -> list[str]:
    paths = [request.origin.work_tree / link for link in request.job.setup.config.links]
    return [str(path) for path in paths if not path.exists()]


@contextmanager
def free_checkouts(project: Project, request: JobRequest) -> Iterator[tuple[Job[Any], CheckoutPair]]:
    """The first checkouts that no other job on this node is using, and the job as it applies there."""
    job = request.job
    # The snapshots have the committed holdout files or lack them, as the job needs.
    config = _NodeConfig(**{**fields_of(job.setup.config), "hidden": (), "large": ()}, users=request.origin)
    job = replace(job, setup=replace(job.setup, config=config))
    if job.clean:
        try:
            with clean_checkouts(project, job.check, job.setup, holdout=job.holdout) as checkouts:
                yield job, checkouts
        finally:
            if job.holdout:
                remove(project.area)
        return
    project.area.mkdir(parents=True, exist_ok=True)
    for name in (f"{job.pool}{number:03}" for number in itertools.count(1)):
        with (project.area / f"{name}.lock").open("a+") as lock:
            if not try_lock(lock.fileno(), fcntl.LOCK_EX):
                continue
            checkouts = CheckoutPair(project, job.check, job.setup, name)
            # A checkout links only what was there when it was made, and keeps what another run built.
            made_for = repr((job.setup.base_commit, missing_links(request)))
            if Path(lock.name).read_text() != made_for:
                checkouts.delete()
                Path(lock.name).write_text(made_for)
            yield job, checkouts
            return


def _lay_links(root: Path, request: JobRequest) -> None:
    """Checkouts link to this repository's files, so those lead on to the user's paths."""
    links = request.job.setup.config.links
    for link in links:
        here, there = root / link, request.origin.work_tree / link
        if any(path.startswith(f"{link}/") for path in request.ignored_holdout):
            link_folder(request.origin.work_tree, root, link, tuple(request.ignored_holdout))
        elif not here.is_symlink() and not any(link.startswith(f"{other}/") for other in links):
            # A link from an earlier improve.md must not lead these writes into the user's checkout.
            for folder in reversed(Path(link).parents[:-1]):
                if (root / folder).is_symlink():
                    (root / folder).unlink()
            remove(here)
            here.parent.mkdir(parents=True, exist_ok=True)
            here.symlink_to(there)
