"""A last line by which a generated file is known to be ours and unedited, and so safe to replace."""

import hashlib
from pathlib import Path

from autoimprove.system.files import write_atomically


def write_generated(path: Path, text: str) -> str:
    """Returns what happened: `written`, `unchanged` or `left alone`."""
    if path.exists() and not _is_unedited(path):
        return "left alone"
    if path.exists() and path.read_text(encoding="utf-8") == _stamped(text, path):
        return "unchanged"
    write_atomically(path.resolve(), _stamped(text, path))
    return "written"


def remove_generated(path: Path) -> str:
    """Returns what happened: `removed` or `left alone`."""
    if not _is_unedited(path):
        return "left alone"
    path.unlink()
    return "removed"


def _stamped(text: str, path: Path) -> str:
    note = f"Written by autoimprove, {hashlib.sha256(text.encode(errors='replace')).hexdigest()[:12]}"
    return text + (f"# {note}\n" if path.suffix in (".toml", ".yml") else f"<!-- {note} -->\n")


def _is_unedited(path: Path) -> bool:
    text = path.read_text(encoding="utf-8", errors="replace")
    return text == _stamped(text[: text.rfind("\n", 0, -1) + 1], path)
