"""Running the unchanged commands as the user would, to compare a workspace with. Their checkout stays as it is."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from autoimprove.execute.access import Access, Site, access_for
from autoimprove.execute.checkout import Place
from autoimprove.execute.completed import Completed
from autoimprove.execute.executor import Command
from autoimprove.execute.executors import executor_for
from autoimprove.execute.isolated import IsolatedCheckout
from autoimprove.execute.layers import Layers
from autoimprove.execute.running import OwnFiles, run_at
from autoimprove.execute.withheld import withheld
from autoimprove.system.cache import Cache
from autoimprove.system.checkout_config import CheckoutConfig, is_tool_cache
from autoimprove.system.checkout_removal import temporary_name
from autoimprove.system.credentials import is_credential_file
from autoimprove.system.files import remove
from autoimprove.system.project import Project
from autoimprove.system.store import FOLDER

_MOST_COPIED_BYTES, _MOST_COPIED_FILES = 64 * 2**20, 2000


@contextmanager
def as_user(
    project: Project, config: CheckoutConfig, commit: str, *, closed: bool = False
) -> Iterator[Place]:
    """With all their ignored files, variables, credentials and sockets, and their network.

    Each command sees what the earlier ones wrote. With `closed`, they get those files but only the access that
    `config` grants.

    That is their own checkout under a layer, if it holds `commit` and takes one. Otherwise it is a copy.
    """
    executor, repo = executor_for(config.sandbox), project.repo
    if not closed:
        config = replace(config, allow=(*config.allow, *withheld(project, config)))
    if executor.can_layer(repo.work_tree) and _holds(project, commit):
        owner = project.area / temporary_name()
        layers = Layers(owner, owner)
        try:
            yield _UnderLayer(project, config, layers)
        finally:
            layers.delete()
            remove(owner)
        return
    small, large = _ignored(project)
    if closed:
        small, large = (
            [path for path in each if not is_credential_file(repo.work_tree / path)]
            for each in (small, large)
        )
    config = replace(config, links=(*config.links, *large), sealed=False, large=())
    copy = IsolatedCheckout(project, config, temporary_name(), reveal=True)
    try:
        copy.load(commit)
        for path in small:
            _copy(repo.work_tree / path, copy.root / path)
        yield copy
    finally:
        copy.delete()


class _UnderLayer(OwnFiles):
    def __init__(self, project: Project, config: CheckoutConfig, layers: Layers) -> None:
        super().__init__(project, config)
        self._layers = layers

    def execute(self, command: Command) -> Completed:
        site, lasting = Site(self.project, self.config, self.root), replace(command, role="build")
        return run_at(site, self._layers, lasting, self._access(command.writable))

    def _access(self, writable: Sequence[Path]) -> Access:
        """That of a check, but with the whole checkout and its git directory under the layer."""
        project, root = self.project, self.root
        checks = access_for("check", Site(project, self.config, project.area, writable, sees_holdout=True))
        rules = {
            path: rule
            for path, rule in checks.rules.items()
            if path != project.area and (rule == "hide" or path.is_socket() or not path.is_relative_to(root))
        }
        rules[root] = "layer"
        if not project.repo.common_dir.is_relative_to(root):
            rules[project.repo.common_dir] = "layer"
        return replace(checks, rules=rules, mirrors=())


def _holds(project: Project, commit: str) -> bool:
    """improve.md may differ, since readiness itself edits it."""
    repo = project.repo
    edited = [path for path, code in repo.uncommitted().items() if code != "??"]
    differing = [*edited, *(change.path for change in repo.changes(commit, repo.head()))]
    return all(path.endswith("improve.md") for path in differing)


def _ignored(project: Project) -> tuple[list[str], list[str]]:
    """The ignored paths that are small enough to copy, and those to link. A large build folder is left out."""
    root = project.repo.work_tree
    listed = project.repo.fields(
        "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"
    )
    paths = [path.rstrip("/") for path in listed if not is_tool_cache(path) and FOLDER not in path.split("/")]
    cache = Cache(project, root, ())
    small: list[str] = []
    large: list[str] = []
    for path in paths:
        dependencies = (
            os.path.basename(path) in ("node_modules", "vendor") or (root / path / "pyvenv.cfg").exists()
        )
        if dependencies or (root / path).is_symlink():
            large.append(path)
        elif cache.holds_folder(path):
            continue  # It names the user's checkout in its settings.
        else:
            (small if _is_small(root / path) else large).append(path)
    return small, large


def _is_small(top: Path) -> bool:
    total = 0
    for count, path in enumerate(top.rglob("*") if top.is_dir() else [top]):
        total += path.lstat().st_size
        if total > _MOST_COPIED_BYTES or count > _MOST_COPIED_FILES:
            return False
    return True


def _copy(source: Path, target: Path) -> None:
    if os.path.lexists(target) or any(folder.is_symlink() for folder in target.parents):
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    # A socket, or a file that the user cannot read either, is left out.
    with suppress(OSError):
        shutil.copytree(source, target, symlinks=True) if source.is_dir() else shutil.copy2(source, target)
