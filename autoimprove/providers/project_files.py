"""The workspace as a model may touch it: reads stay inside it, writes stay inside the scope."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from autoimprove.agent.provider import Workspace
from autoimprove.text import some

LARGEST_FILE = 4 * 2**20
_NOT_WALKED = {".git", ".autoimprove", ".venv", "node_modules", "__pycache__"}


class Refused(Exception):
    """Goes back to the model, which can try something else."""


class ProjectFiles:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._root = workspace.path.resolve()

    def read(self, path: str) -> str:
        """Bytes that are not UTF-8 survive a round trip through `write`."""
        real = self.readable(path)
        if not real.is_file():
            raise Refused(f"{path} is not a file." if real.exists() else f"{path} does not exist.")
        if real.stat().st_size > LARGEST_FILE:
            raise Refused(f"{path} is too large to read.")
        content = real.read_bytes()
        if b"\0" in content:
            raise Refused(f"{path} is not a text file.")
        return content.decode(errors="surrogateescape")

    def write(self, path: str, text: str) -> None:
        target = self.writable(path)
        if target.is_file() and _uses_crlf(target.read_bytes()):
            text = re.sub(r"\r?\n", "\r\n", text)
        content = text.encode(errors="surrogateescape")
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(content)

    def writable(self, path: str) -> Path:
        real = self.readable(path)
        name = self.name(path)
        if not real.is_relative_to(self._root):
            raise Refused(f"{path} is read-only.")
        if real != self._root / name:
            raise Refused(f"{path} is, or lies behind, a symbolic link.")
        if real.exists() and not real.is_file():
            raise Refused(f"{path} is not a file.")
        if self.workspace.may_edit(name):
            return real
        if self.workspace.task == "setup":
            raise Refused(f"A draft may not write {path}. It may only add files, by the brief's rules.")
        raise Refused(f"{path} is outside the scope. You may change: {some(list(self.workspace.files), 20)}")

    def name(self, path: str) -> str:
        """The path as the scope spells it."""
        for root in (self.workspace.path, self._root):
            if Path(path).is_relative_to(root):
                return os.path.normpath(Path(path).relative_to(root))
        return os.path.normpath(path)

    def walk(self, path: str) -> Iterator[str]:
        start = self.readable(path)
        if not start.exists():
            raise Refused(f"{path} does not exist.")
        if start.is_file():
            yield self.name(str(start))
        for folder, children, names in os.walk(start):
            children[:] = sorted(set(children) - _NOT_WALKED)
            for name in sorted(set(names) - _NOT_WALKED):
                yield self.name(str(Path(folder, name)))

    def readable(self, path: str) -> Path:
        real = Path(os.path.realpath(self._root / self.name(path)))
        history = self.workspace.history_folder
        if history and real.is_relative_to(history.resolve()):
            return real
        if not real.is_relative_to(self._root):
            raise Refused(f"{path} leads outside the project.")
        if ".git" in (part.lower() for part in real.relative_to(self._root).parts):
            raise Refused(f"{path} belongs to git, not to the project.")
        return real


def sendable(text: str) -> str:
    """Text that can be encoded for a request."""
    return text.encode(errors="replace").decode()


def _uses_crlf(content: bytes) -> bool:
    return 0 < content.count(b"\r\n") == content.count(b"\n")
