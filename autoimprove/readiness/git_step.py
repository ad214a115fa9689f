"""Readiness: uncommitted work, and the commit that is checked."""

import posixpath
from collections.abc import Sequence

from autoimprove.journal.goals import goals_in
from autoimprove.readiness.problem import Problem
from autoimprove.spec.checkers import LOOPS_FOLDER
from autoimprove.system import confirmations, trees
from autoimprove.system.checkout_config import is_tool_cache
from autoimprove.system.project import Project
from autoimprove.text import some

# Where `autoimprove install` and the agents themselves put their settings.
AGENT_FOLDERS = frozenset({".claude", ".agents", ".codex", ".gemini", ".opencode"})
_LARGEST_PREVIEWED = 20 * 2**20


def set_up_files(project: Project) -> list[str]:
    """The files that set-up wrote and nobody has committed, relative to the repository's root."""
    written = [project.to_root(path) for path in confirmations.recall(project, "written") or ()]
    uncommitted = project.repo.uncommitted() if written else {}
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


def uncommitted(project: Project, work: Sequence[str]) -> Problem:
    return Problem(
        "Git",
        f"You have uncommitted work: {some([project.from_root(path) for path in work])}. It was left as it is.",
        "Commit it, or pass --allow-dirty to start from HEAD without it.",
        "uncommitted",
        "uncommitted work",
    )


def where_it_starts(project: Project, left_out: Sequence[str]) -> str:
    place = f"{project.repo.current_branch() or 'a detached HEAD'} at {project.repo.head()[:7]}"
    edits = [project.from_root(path) for path in left_out]
    return f"{place}, without your edits to {some(edits, 2)}" if edits else f"clean, {place}"


def preview_commit(project: Project, paths: Sequence[str]) -> str:
    """HEAD plus these uncommitted paths, as a commit on no branch."""
    repo, head = project.repo, project.repo.head()

    def fits(path: str) -> bool:
        file = repo.work_tree / path
        return not file.is_dir() and (not file.is_file() or file.stat().st_size <= _LARGEST_PREVIEWED)

    chosen = [path for path in paths if not is_tool_cache(path) and fits(path)][:2000]
    return repo.commit(trees.with_files(repo, head, chosen), head, "Uncommitted files") if chosen else head
