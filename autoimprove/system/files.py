"""Small file operations that must not half-happen or follow a link."""

import json
import os
import stat
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import Any


def write_atomically(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.{threading.get_ident()}.tmp")
    try:
        partial.write_text(text, encoding="utf-8", errors="surrogateescape")
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_json(path: Path, value: Any) -> None:
    write_atomically(path, json.dumps(value, indent=2) + "\n")


def read_json(path: Path, default: Any = None) -> Any:
    """The file's value, or `default` if it is missing or damaged. For files that can be made again."""
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError):
        return default


def is_within(path: Path, folders: Iterable[Path]) -> bool:
    """Whether it is one of them, or lies in one. Each command asks this hundreds of times, so it compares text."""
    text = f"{path}/"
    return any(text.startswith(f"{folder}/") or str(folder) == "/" for folder in folders)


def is_real(path: Path) -> bool:
    """Whether it exists, with no link on the way. A command may have put one where a folder of its workspace was."""
    return os.path.realpath(path) == str(path) and os.path.exists(path)


def remove(path: Path) -> None:
    """Delete a file, link or folder, even one that its maker left read-only."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    import shutil  # It loads every compression library, which `status` has no time for.

    try:
        shutil.rmtree(path)
    except PermissionError:
        open_up(path)
        shutil.rmtree(path)


def open_up(top: Path) -> None:
    """Give the owner back the right to list and change every folder from here down."""
    top.chmod(top.stat().st_mode | stat.S_IRWXU)
    for folder, children, _ in os.walk(top):
        for child in (Path(folder, name) for name in children):
            if not child.is_symlink():
                child.chmod(child.stat().st_mode | stat.S_IRWXU)
