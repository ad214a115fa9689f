"""The entry in each coding agent's settings that calls `autoimprove hook post-edit`."""

import shutil
from pathlib import Path

from autoimprove.system.agent_settings import Hook, add_hooks, remove_hooks

# The loop's own timeout is the one that should fire. Gemini counts in milliseconds.
_HOOKS = {
    "claude": ("settings.json", Hook("PostToolUse", "post-edit", "Edit|Write|MultiEdit|NotebookEdit", 660)),
    "codex": ("hooks.json", Hook("PostToolUse", "post-edit", "apply_patch", 660)),
    "gemini": ("settings.json", Hook("AfterTool", "post-edit", "replace|write_file", 660_000)),
}


def add(folder: Path) -> list[Path]:
    """For the agents that this project has settings for, else for those installed, else for Claude Code."""
    in_use = [agent for agent in _HOOKS if (folder / f".{agent}").is_dir()]
    files = []
    for agent in in_use or list(filter(shutil.which, _HOOKS)) or ["claude"]:
        name, hook = _HOOKS[agent]
        files.append(folder / f".{agent}" / name)
        add_hooks(files[-1], [hook])
    return files


def take_out(folder: Path) -> None:
    for agent, (name, hook) in _HOOKS.items():
        settings = folder / f".{agent}" / name
        if remove_hooks(settings, [hook]) and not any(settings.parent.iterdir()):
            settings.parent.rmdir()
