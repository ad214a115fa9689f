"""What workspaces take from the user's checkout, as far as that can be told without running anything."""

import os
import posixpath
import re
import shutil
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from autoimprove.errors import NotReady
from autoimprove.spec.model import Spec
from autoimprove.spec.scope import matches
from autoimprove.system import checkout_extras
from autoimprove.system.checkout_config import CheckoutConfig, is_tool_cache
from autoimprove.system.credentials import is_credential_file
from autoimprove.system.manifests import is_manifest
from autoimprove.system.project import Project
from autoimprove.system.store import FOLDER

_DEPENDENCIES = frozenset({".venv", "venv", "env", "node_modules", "vendor", ".bundle"})
# Linking build output would let the user's build stand in for every candidate's.
_OUTPUTS = frozenset({"build", "dist", "target", "out", "bin", "obj", ".next", ".tox", ".nox"})
_EDITORS = frozenset({".idea", ".vscode"})
EXTENSION_MODULES = (".so", ".pyd", ".node", ".dylib")
_INCLUDE_FILE = ".worktreeinclude"
RELATIVE_PATH = re.compile(r"(?<![\w./])(?:\.\./)+\w[\w.@+-]*")


def ignored_paths(project: Project, *, collapse: bool = True) -> list[str]:
    """Git-ignored paths, relative to the repository's root. Folders end in a slash."""
    folders = ["--directory"] if collapse else []
    listed = project.repo.fields("ls-files", "-z", "--others", "--ignored", "--exclude-standard", *folders)
    return [path for path in listed if not is_tool_cache(path) and FOLDER not in path.split("/")]


def outermost(listed: Iterable[str]) -> list[str]:
    """Without the paths inside another, and without folders' slashes."""
    kept: list[str] = []
    for path in sorted(listed):
        if not (kept and kept[-1].endswith("/") and path.startswith(kept[-1])):
            kept.append(path)
    return [path.rstrip("/") for path in kept]


def is_output(path: str) -> bool:
    return posixpath.basename(path) in _OUTPUTS


def linkable(project: Project, spec: Spec) -> list[str]:
    """The ignored paths that a workspace may borrow. `setup` installs dependencies of its own."""
    left_out = _OUTPUTS | _EDITORS | (_DEPENDENCIES if spec.check.setup else frozenset())
    return [path for path in outermost(ignored_paths(project)) if posixpath.basename(path) not in left_out]


def likely_links(project: Project, spec: Spec) -> list[str]:
    """Ignored dependencies, data that the commands name, what .worktreeinclude names, and sibling packages."""
    check = spec.check
    commands = " ".join(each for each in check.commands if each != check.setup)
    words = {posixpath.normpath(word) for word in re.findall(r"[\w./@+-]+", commands)}

    def is_likely(path: str) -> bool:
        name, own = posixpath.basename(path), project.from_root(path)
        above = f"{project.prefix}/".startswith(posixpath.join(posixpath.dirname(path), ""))
        if name in _DEPENDENCIES or name.endswith(".egg-info"):
            return not check.setup and (above or not own.startswith("../"))
        return name == "data" and any(word == own or word.startswith(f"{own}/") for word in words)

    found = dict.fromkeys(
        [*filter(is_likely, linkable(project, spec)), *_included(project), *_siblings(project)]
    )
    return [path for path in found if not is_credential_file(project.repo.work_tree / path)]


def _siblings(project: Project) -> list[str]:
    """The folders beside the repository that its manifests name, as in `path = "../lib"` or `file:../lib`."""
    repo, found = project.repo, []
    for manifest in filter(is_manifest, repo.fields("ls-files", "-z")):
        with suppress(OSError):
            named = RELATIVE_PATH.findall((repo.work_tree / manifest).read_text(errors="replace"))
            found += [posixpath.normpath(posixpath.join(posixpath.dirname(manifest), path)) for path in named]
    beside = (path for path in dict.fromkeys(found) if posixpath.dirname(path) == "..")
    return [
        path for path in beside if (repo.work_tree / path).is_dir() and path != f"../{repo.work_tree.name}"
    ]


def _included(project: Project) -> list[str]:
    """The file has the form of a .gitignore, and counts only for what git ignores."""
    repo = project.repo
    if not (file := repo.work_tree / _INCLUDE_FILE).is_file():
        return []
    listing = ("ls-files", "-z", "--others", "--ignored", f"--exclude-from={file}")
    ignored = ignored_paths(project)
    folders = tuple(path for path in ignored if path.endswith("/"))
    named = [*repo.fields(*listing, "--directory"), *repo.fields(*listing)]
    return outermost({path for path in named if path in ignored or path.startswith(folders)})


def config_for(project: Project, spec: Spec, commit: str, more_links: Sequence[str] = ()) -> CheckoutConfig:
    """Raises NotReady."""
    check = spec.check
    links = [_link(project, path) for path in check.link]
    hidden: tuple[str, ...] = ()
    hidden_links: tuple[str, ...] = ()
    if check.holdout_files:
        ignored = [project.from_root(path) for path in ignored_paths(project, collapse=False)]
        hidden = tuple(map(project.to_root, matches(check.holdout_files, project.files(commit))))
        hidden_links = tuple(map(project.to_root, matches(check.holdout_files, ignored)))
    return CheckoutConfig(
        setup=check.setup,
        timeout_s=check.timeout_s,
        sandbox=check.sandbox,
        cache=check.cache,
        allow=check.allow,
        agent_allow=spec.agent.allow,
        workspace=check.workspace,
        links=tuple(
            dict.fromkeys([*links, *more_links, *checkout_extras.symlink_targets(project.repo, commit)])
        ),
        hidden=hidden,
        hidden_links=hidden_links,
    )


def trial_config(project: Project, spec: Spec, commit: str) -> CheckoutConfig:
    """For trying commands before readiness has found what they need."""
    config = config_for(project, spec, commit, likely_links(project, spec))
    # Ahead of an editable install, which would run the user's checkout instead.
    return replace(config, python_path=import_roots(project))


def _link(project: Project, written: str) -> str:
    link, root = project.to_root(written), project.repo.work_tree
    if not (root / link).exists():
        raise NotReady(
            f"`link: {written}` names nothing that exists.", "Create it, or remove it from `link`."
        )
    holds_the_checkout = root.resolve().is_relative_to(os.path.normpath(root.resolve() / link))
    if holds_the_checkout or link.split("/")[0] in ("", ".git") or link.startswith("../../"):
        raise NotReady(
            f"`link: {written}` cannot be linked.",
            "Name a git-ignored path in this repository, or a folder beside it, such as ../lib.",
        )
    return link


def import_roots(project: Project) -> tuple[str, ...]:
    """The folders from which the project's Python packages would be imported."""
    folders = [project.folder / "src", project.folder]
    holding = [
        each for each in folders if any(each.glob("*/__init__.py")) and not (each / "__init__.py").exists()
    ]
    return tuple(project.to_root(str(each.relative_to(project.folder))) for each in holding[:1])


def is_installed_editable(project: Project, links: Sequence[str]) -> bool:
    """Whether a linked environment, or the one on PATH, imports from the user's checkout."""
    environments = [project.repo.work_tree / link for link in links]
    environments += [Path(python).parent.parent for python in filter(None, [shutil.which("python3")])]
    for environment in environments:
        for pattern in ("*.pth", "__editable__*.py"):
            for file in environment.glob(f"lib/python*/site-packages/{pattern}"):
                with suppress(OSError):
                    if re.search(re.escape(os.fsencode(project.folder)) + rb"(/|\s|$)", file.read_bytes()):
                        return True
    return False
