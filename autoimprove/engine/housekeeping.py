"""Before a run opens: clearing up after a crash, making room, and putting an earlier run away."""

import time
from pathlib import Path

from autoimprove.dialog import Reporter
from autoimprove.errors import AutoimproveError, NotReady, UsageError
from autoimprove.execute import reaper
from autoimprove.journal import migrate
from autoimprove.journal.file import load_state
from autoimprove.journal.state import RunState
from autoimprove.system.checkout_removal import remove_abandoned
from autoimprove.system.project import Project, home
from autoimprove.system.working_tree import restore


def recover(project: Project) -> None:
    """Clear up after an engine that was killed. The caller holds the lock."""
    reaper.end_leftovers(project.key)
    remove_abandoned(project)
    restore(project)
    migrate.loan(project)


def earlier_run(project: Project, fresh: bool) -> RunState | None:
    try:
        return load_state(project.store)
    except NotReady:
        raise
    except AutoimproveError:
        if not fresh:
            raise
        return None  # A damaged journal is archived like any other.


def require_room(project: Project) -> None:
    """Raise unless branches and workspaces can be made."""
    if project.repo.resolve("refs/heads/autoimprove"):
        raise NotReady(
            "A branch named `autoimprove` keeps git from making branches under `autoimprove/`.",
            "Rename it: git branch -m autoimprove another-name",
        )
    root = project.repo.work_tree
    # A repository of dotfiles holds the whole home folder, and ignores most of it.
    if home().is_relative_to(root) and root != Path.home().resolve():
        raise UsageError(
            f"Workspaces would be made inside the repository, in {home()}.",
            "Set AUTOIMPROVE_HOME to a folder outside it.",
        )


def archive_run(project: Project, reporter: Reporter, earlier: RunState | None) -> None:
    repo, store = project.repo, project.store
    if not (store.journal.exists() or (store.folder / "baseline.json").exists()):
        return
    note = ""
    if (
        earlier
        and (tip := repo.resolve(f"refs/heads/{earlier.branch}"))
        and not repo.is_checked_out(earlier.branch)
    ):
        archived = f"autoimprove-archive/{earlier.branch.partition('/')[2]}-{earlier.run_id}"
        repo.set_ref(f"refs/heads/{archived}", tip)
        repo("update-ref", "-d", f"refs/heads/{earlier.branch}", tip)
        note = f", and its branch is now {archived}"
    target = store.archive(earlier.run_id if earlier else time.strftime("%Y%m%d-%H%M%S"))
    reporter.say(f"The earlier run is in {target.relative_to(store.project_folder)}{note}.")
