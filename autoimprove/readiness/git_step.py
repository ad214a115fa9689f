"""Readiness: uncommitted work, and the backup branch."""

import posixpath
import time

from autoimprove.errors import NotReady
from autoimprove.journal.goals import goals_in
from autoimprove.spec.checkers import LOOPS_FOLDER
from autoimprove.system import confirmations
from autoimprove.system.checkout_config import is_tool_cache
from autoimprove.system.project import Project
from autoimprove.text import some
from autoimprove.wizard.guide import Guide

# Where `autoimprove install` and the agents themselves put their settings.
AGENT_FOLDERS = frozenset({".claude", ".agents", ".codex", ".gemini", ".opencode"})


def set_up_files(project: Project) -> list[str]:
    """The files that set-up wrote and nobody has committed, relative to the repository's root."""
    uncommitted = project.repo.uncommitted()
    written = map(project.to_root, confirmations.recall(project, "written") or ())
    return [path for path in written if uncommitted.get(path) in ("??", "A ", "AM")]


def users_work(project: Project, spec_name: str, *, count_untracked: bool = True) -> list[str]:
    """The user's own uncommitted paths, relative to the repository's root."""
    own = {project.to_root(spec_name), *set_up_files(project)}
    own |= {project.to_root(each.file) for each in goals_in(project.folder) if each.file}

    def is_work(path: str, code: str) -> bool:
        if path in own or posixpath.basename(path) in ("improve.md", "program.md"):
            return False
        if not {*AGENT_FOLDERS, LOOPS_FOLDER}.isdisjoint(path.split("/")):
            return False
        return code != "??" or (count_untracked and not is_tool_cache(path))

    return [path for path, code in project.repo.uncommitted().items() if is_work(path, code)]


def uncommitted_work(guide: Guide, *, count_untracked: bool = True) -> list[str]:
    return users_work(guide.project, guide.spec_name, count_untracked=count_untracked)


def choose_base_commit(guide: Guide, *, allow_dirty: bool, count_untracked: bool) -> str:
    """Returns the commit that the run starts from."""
    project, dialog = guide.project, guide.dialog
    work = [project.from_root(path) for path in uncommitted_work(guide, count_untracked=count_untracked)]
    if work and not allow_dirty:
        dialog.step("Git", False, "uncommitted work")
        raise NotReady(
            f"You have uncommitted work: {some(work)}. It was left as it is.",
            "Commit it, or pass --allow-dirty to start from HEAD without it.",
        )
    guide.offer_commit()
    if needed := [
        path for path in map(project.from_root, guide.own_uncommitted()) if path != guide.spec_name
    ]:
        dialog.step("Git", False, "set-up files are not committed")
        raise NotReady(f"The run needs {some(needed)} in git.", "Commit or delete them, then run this again.")
    head = project.repo.head()
    place = f"{project.repo.current_branch() or 'a detached HEAD'} at {head[:7]}"
    dialog.step("Git", True, f"{place}, without your edits to {some(work, 2)}" if work else f"clean, {place}")
    return head


def make_backup(project: Project, commit: str) -> str:
    name = time.strftime("autoimprove-backup-%Y%m%d-%H%M")
    if project.repo.resolve(f"refs/heads/{name}") != commit:
        name = project.repo.unused_branch(name)
        project.repo.set_ref(f"refs/heads/{name}", commit, expected="")
    return name
