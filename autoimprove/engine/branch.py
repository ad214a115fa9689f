"""A run's refs: one for each candidate, and the branch that follows the best."""

import time
from contextlib import suppress
from pathlib import Path

from autoimprove.errors import NotReady
from autoimprove.journal.state import RunState
from autoimprove.system.git import Repository

_STALE_LOCK_S = 10


def pin(repo: Repository, state: RunState, experiment_id: int, commit: str) -> str:
    """Keep a candidate reachable. The name holds the commit, so a retried id never displaces one."""
    repo.set_ref(f"refs/autoimprove/{state.run_id}/{experiment_id:03}-{commit[:8]}", commit)
    return commit


def move_to_best(repo: Repository, state: RunState) -> bool:
    """Returns False if the branch has to stay put, because the user has it checked out."""
    ref = f"refs/heads/{state.branch}"
    tip = repo.resolve(ref)
    if tip == state.best_commit:
        return True
    if tip and not state.made(tip) and not repo.is_ancestor(tip, state.base_commit):
        raise NotReady(
            f"The branch {state.branch} has commits that this run did not make.",
            f"Keep them under another name (git branch -m {state.branch} my-work), then run this again.",
        )
    if tip and not state.stepping and repo.is_checked_out(state.branch):
        return False
    _break_stale_lock(repo.common_dir / f"{ref}.lock")
    repo.set_ref(ref, state.best_commit, expected=tip or "")
    return True


def _break_stale_lock(lock: Path) -> None:
    """git holds a ref's lock for an instant, so an old one on our own branch is from a power cut."""
    with suppress(FileNotFoundError, NotADirectoryError):  # With reftable, refs are not files.
        if time.time() - lock.stat().st_mtime > _STALE_LOCK_S:
            lock.unlink()
