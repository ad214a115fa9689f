"""Files that `run` makes, such as a checkpoint. They are set aside before the sweep, in case their commit wins."""

import errno
import os
import shutil
from pathlib import Path

from autoimprove.measure.sample import Failure
from autoimprove.spec.model import Check
from autoimprove.spec.paths import matches
from autoimprove.system.files import remove
from autoimprove.system.project import Project
from autoimprove.system.store import FOLDER


def set_aside(project: Project, check: Check, root: Path, commit: str) -> None:
    """The latest sample's replace any earlier ones. `root` is the checkout's."""
    target, folder, files = _place(project, commit), root / project.prefix, []
    for parent, folders, names in os.walk(folder):
        folders[:] = set(folders) - {".git", FOLDER, "node_modules", ".venv"}
        files += [Path(parent, name).relative_to(folder).as_posix() for name in names]
    remove(target)
    try:
        for path in matches(check.artifacts, files):
            if (folder / path).is_file() and not (folder / path).is_symlink():
                (target / path).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(folder / path, target / path)
    except OSError as error:
        remove(target)
        raise Failure("error", f"its `artifacts` could not be set aside: {error.strerror}") from None


def adopt(project: Project, check: Check, commit: str) -> str:
    """Make the commit's artifacts the run's. Returns what to tell the user, if anything."""
    kept, made = project.store.artifacts, _place(project, commit)
    arriving = kept.with_name(".artifacts.partial")
    # The earlier ones go first: they are not the best's, and the disk may have room for only one set.
    remove(arriving)
    remove(kept)
    if not made.exists():
        return f"`run` made no file that matches `artifacts: {', '.join(check.artifacts)}`."
    try:
        shutil.move(made, arriving)
        arriving.rename(kept)
    except OSError as error:
        remove(arriving)
        full = error.errno in (errno.ENOSPC, errno.EDQUOT) or os.strerror(errno.ENOSPC) in str(error)
        cause = "the disk is full" if full else str(error)
        return f"The best's `artifacts` could not be copied to {kept}: {cause}. `run` makes them again."
    return ""


def discard(project: Project, commit: str) -> None:
    remove(_place(project, commit))


def _place(project: Project, commit: str) -> Path:
    """By tree, since a kept commit gets a new message."""
    return project.area / "artifacts" / project.repo.tree_of(commit)
