"""Where an open step-mode run is recorded. Every hook asks this first, so it imports nothing but `os`."""

import os

SAVED_CHECKOUT = "step.json"
DRIVER = "driver.json"


def folder_in(git_dir: str) -> str:
    """Inside the git directory, so that it belongs to one checkout and outlives `git clean`."""
    return os.path.join(git_dir, "autoimprove")


def find(start: str) -> tuple[str, str] | None:
    """The root and the marker folder of the checkout around `start`, if a step-mode run has borrowed it."""
    root = os.path.abspath(start)
    while not os.path.exists(os.path.join(root, ".git")):
        root, name = os.path.split(root)
        if not name:
            return None
    folder = folder_in(_git_dir(root))
    return (root, folder) if os.path.exists(os.path.join(folder, SAVED_CHECKOUT)) else None


def open_run(start: str) -> tuple[str, str] | None:
    """The project folder of the open step-mode run and its place in the store, from anywhere in its checkout."""
    if not (found := find(start)):
        return None
    import json

    with open(os.path.join(found[1], SAVED_CHECKOUT), "rb") as original:
        stored = json.load(original)
    return os.path.normpath(os.path.join(found[0], stored["prefix"])), stored.get("inner", "")


def _git_dir(folder: str) -> str:
    """In a linked worktree or a submodule, `.git` is a file that names the real one."""
    dot_git = os.path.join(folder, ".git")
    if not os.path.isfile(dot_git):
        return dot_git
    with open(dot_git, "rb") as link:
        return os.path.join(folder, os.fsdecode(link.read()).removeprefix("gitdir:").strip())
