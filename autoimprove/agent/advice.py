"""The project's own advice to agents, in AGENTS.md and CLAUDE.md."""

import posixpath
from pathlib import PurePosixPath

from autoimprove.spec.scope import Scope
from autoimprove.system.project import Project
from autoimprove.text import clip

NAMES = ("AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md")
_ROOM = 16_000
_MOST_FOLDERS = 200
_SYMLINK = "120000"


def advice_for(project: Project, commit: str, scope: Scope) -> dict[str, str]:
    """By path, those in the folders above the scope's files, outermost first.

    They are read from the base commit, so that no candidate can write instructions for later experiments.
    """
    above = {parent for path in scope.files for parent in PurePosixPath(project.to_root(path)).parents}
    folders = sorted(above, key=lambda folder: (len(folder.parts), folder))[:_MOST_FOLDERS]
    wanted = [str(folder / name) for folder in folders for name in NAMES]
    entries = project.repo.entries(commit, wanted) if wanted else {}
    path_by_text: dict[str, str] = {}
    for path in filter(entries.__contains__, wanted):
        if text := _text(project, commit, path, scope):
            path_by_text.setdefault(text, project.from_root(path))
    found: dict[str, str] = {}
    room = _ROOM
    for text, path in path_by_text.items():
        # A long guide at the top leaves room for those that lie nearer to the code.
        share = room if len(found) + 1 == len(path_by_text) else room // 2
        if share > 200:
            found[path] = clip(text, share)
            room -= len(found[path])
    return found


def _text(project: Project, commit: str, path: str, scope: Scope, *, follow: bool = True) -> str:
    name = project.from_root(path)
    # A guide in scope is the thing that is being improved.
    if path.startswith(("/", "../")) or scope.is_holdout(name) or name in scope.files:
        return ""
    if not (entry := project.repo.entries(commit, [path]).get(path)):
        return ""
    text = project.repo.read_blob(entry.oid).decode("utf-8-sig", errors="replace").strip()
    if entry.mode != _SYMLINK:
        return text.replace("\r\n", "\n")
    target = posixpath.normpath(posixpath.join(posixpath.dirname(path), text))
    return _text(project, commit, target, scope, follow=False) if follow else ""
