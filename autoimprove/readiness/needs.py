"""What workspaces need from the user's checkout: ignored dependencies, and uncommitted files for a try-out."""

import posixpath
import re
from collections.abc import Sequence

from autoimprove.errors import NotReady
from autoimprove.spec.model import Spec
from autoimprove.spec.scope import matches
from autoimprove.system import trees
from autoimprove.system.checkout_config import CheckoutConfig, is_tool_cache
from autoimprove.system.project import Project
from autoimprove.system.store import FOLDER

_DEPENDENCIES = frozenset({".venv", "venv", "env", "node_modules", "vendor", ".bundle"})
# Linking build output would let one candidate's build stand in for another's, and overwrite the user's.
_OUTPUTS = frozenset(
    {"build", "dist", "target", "out", "bin", "obj", ".next", ".tox", ".nox", ".idea", ".vscode"}
)
_LARGEST_PREVIEWED = 20 * 2**20


def ignored_paths(project: Project, *, collapse: bool = True) -> list[str]:
    """Git-ignored paths, relative to the repository's root. Folders end in a slash."""
    folders = ["--directory"] if collapse else []
    listed = project.repo.fields("ls-files", "-z", "--others", "--ignored", "--exclude-standard", *folders)
    return [path for path in listed if not is_tool_cache(path) and FOLDER not in path.split("/")]


def likely_links(project: Project, spec: Spec | None, *, desperate: bool = False) -> list[str]:
    """Ignored dependency folders, and ignored paths that the commands name. With `desperate`, data too."""
    check = spec.check if spec else None
    commands = " ".join(each for each in check.commands if each != check.setup) if check else ""
    words = {posixpath.normpath(word) for word in re.findall(r"[\w./@+-]+", commands)}
    found = []
    for listed in _outermost(project):
        path = listed.rstrip("/")
        name, own = posixpath.basename(path), project.from_root(path)
        above = f"{project.prefix}/".startswith(posixpath.join(posixpath.dirname(path), ""))
        if name in _OUTPUTS or (own.startswith("../") and not (above and name in _DEPENDENCIES)):
            continue
        named = listed.endswith("/") and any(word == own or word.startswith(f"{own}/") for word in words)
        if name in _DEPENDENCIES:
            wanted = not (check and check.setup)
        else:
            wanted = (desperate and (own in words or not name.startswith("."))) or (named and name == "data")
        if wanted:
            found.append(path)
    return found[:20]


def _outermost(project: Project) -> list[str]:
    kept: list[str] = []
    for path in sorted(ignored_paths(project)):
        if not (kept and kept[-1].endswith("/") and path.startswith(kept[-1])):
            kept.append(path)
    return kept


def config_for(project: Project, spec: Spec, commit: str, more_links: Sequence[str] = ()) -> CheckoutConfig:
    check = spec.check
    links = [project.to_root(path) for path in check.link]
    for link in links:
        if link.split("/")[0] in ("", ".", "..", ".git") or not (project.repo.work_tree / link).exists():
            raise NotReady(
                f"`link: {project.from_root(link)}` names nothing that can be linked from this repository.",
                "Create it, or remove it from `link`.",
            )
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
        in_place=check.workspace == "in-place",
        links=tuple(dict.fromkeys([*links, *more_links])),
        hidden=hidden,
        hidden_links=hidden_links,
    )


def preview_commit(project: Project, paths: Sequence[str]) -> str:
    """HEAD plus these uncommitted paths, as a commit on no branch."""
    repo, head = project.repo, project.repo.head()

    def fits(path: str) -> bool:
        file = repo.work_tree / path
        return not file.is_dir() and (not file.is_file() or file.stat().st_size <= _LARGEST_PREVIEWED)

    chosen = [path for path in paths if not is_tool_cache(path) and fits(path)][:2000]
    return repo.commit(trees.with_files(repo, head, chosen), head, "Uncommitted files") if chosen else head


def import_roots(project: Project) -> tuple[str, ...]:
    """The folders from which the project's Python packages would be imported."""
    folders = [project.folder / "src", project.folder]
    holding = [
        each for each in folders if any(each.glob("*/__init__.py")) and not (each / "__init__.py").exists()
    ]
    return tuple(project.to_root(str(each.relative_to(project.folder))) for each in holding[:1])
