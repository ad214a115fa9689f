"""A draft is improve.md and the new files beside it."""

from collections.abc import Mapping

from autoimprove.system import trees
from autoimprove.system.git import Entry
from autoimprove.system.project import Project
from autoimprove.system.raw_files import File

# By path from the project folder.
Files = Mapping[str, File]


def commit_of(project: Project, head: str, files: Files) -> str:
    """`head` with the draft's files, as a commit on no branch."""
    if not files:
        return head
    repo = project.repo
    entries = {
        project.to_root(path): Entry(file.git_mode, repo.write_blob(file.data))
        for path, file in files.items()
    }
    return trees.hold(repo, repo.commit(trees.with_entries(repo, head, entries), head, "Set up autoimprove"))
