"""What may last in a checkout from one sample to the next: compiled files, build tools' folders, and `cache`."""

import os
import posixpath
from collections.abc import Sequence
from pathlib import Path

from autoimprove.spec.paths import PathSet
from autoimprove.system.project import Project

_FOLDERS = frozenset(
    {
        *("node_modules", ".venv", "site-packages", ".tox", ".nox", ".bundle", "CMakeFiles", ".ccache"),
        *(
            ".gradle",
            ".next",
            ".turbo",
            ".parcel-cache",
            ".zig-cache",
            "zig-cache",
            "dist-newstyle",
            ".stack-work",
        ),
        *(".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis"),
    }
)
# A folder of any name is a build tool's if it holds one of these.
_MARKERS = ("CMakeCache.txt", "build.ninja", "pyvenv.cfg", ".rustc_info.json", "project.assets.json")
# A folder of this name is one if it lies beside such a file.
_BESIDE = {
    "target": ("Cargo.toml", "pom.xml", "build.sbt"),
    "build": ("build.gradle", "build.gradle.kts"),
    "_build": ("mix.exs", "dune-project", "rebar.config"),
    ".build": ("Package.swift",),
    "vendor": ("go.mod", "composer.json", "Gemfile"),
}
_ENDINGS = (".o", ".a", ".so", ".dylib", ".class", ".d", ".gch", ".pyc", ".nbi", ".nbc", ".tsbuildinfo")
# ELF, ar, WebAssembly, Mach-O, and what Java's classes and universal Mach-O binaries share.
_MAGIC = (b"\x7fELF", b"!<arch>", b"\0asm", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")


class Cache:
    """Paths are relative to `root`. `named` holds the entries of the user's `cache`."""

    def __init__(self, project: Project, root: Path, named: Sequence[str]) -> None:
        self._project, self._root = project, root
        self._named = PathSet(named, {"."}) if named else None

    def holds(self, path: str) -> bool:
        """A folder's path ends in a slash."""
        return self.holds_folder(path.rstrip("/")) if path.endswith("/") else self.holds_file(path)

    def holds_folder(self, path: str) -> bool:
        folder, name = self._root / path, posixpath.basename(path)
        signs = [
            *(folder / each for each in _MARKERS),
            *(folder.parent / each for each in _BESIDE.get(name, ())),
        ]
        return name in _FOLDERS or self._is_named(path) or any(each.exists() for each in signs)

    def holds_file(self, path: str) -> bool:
        if path.endswith(_ENDINGS) or self._is_named(path):
            return True
        if (file := self._root / path).is_symlink():
            return ".so." in path
        if not (file.is_file() and os.access(file, os.R_OK)):
            return False
        with file.open("rb") as content:
            return content.read(8).startswith(_MAGIC)

    def _is_named(self, path: str) -> bool:
        return self._named is not None and self._project.from_root(path) in self._named
