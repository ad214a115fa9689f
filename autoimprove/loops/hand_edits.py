"""Hooks in settings that cannot be rewritten without loss, such as JSON with comments: the user edits those."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

from autoimprove.core.errors import UsageError
from autoimprove.system.agent_settings import Hook, add_hooks, remove_hooks


def add_or_explain(path: Path, hooks: Sequence[Hook]) -> bool:
    """Returns whether the file changed. Hooks that were put in by hand count."""
    try:
        return add_hooks(path, hooks)
    except UsageError as error:
        if not (missing := [hook for hook in hooks if not _is_named(hook, path)]):
            return False
        entries = ",\n".join(f'    "{hook.event}": [{json.dumps(hook.entry())}]' for hook in missing)
        remedy = "Make it plain JSON or, to keep its comments, merge this in by hand. Then run this again."
        raise UsageError(error.message, f'{remedy}\n\n  "hooks": {{\n{entries}\n  }}') from None


def remove_or_explain(path: Path, hooks: Sequence[Hook]) -> bool:
    """Returns whether the file changed."""
    try:
        return remove_hooks(path, hooks)
    except UsageError as error:
        if not (left := [f"`autoimprove hook {hook.name}`" for hook in hooks if _is_named(hook, path)]):
            return False
        remedy = f"Delete by hand its entries that run {', '.join(left)}. Then run this again."
        raise UsageError(error.message, remedy) from None


def _is_named(hook: Hook, path: Path) -> bool:
    text = path.read_text(encoding="utf-8", errors="replace")
    strings = re.findall(r'//[^\n]*|/\*.*?\*/|"((?:\\.|[^"\\])*)"', text, re.DOTALL)
    return any(hook.answers({"command": each}) for each in strings)
