"""The layers that take a command's writes outside its workspace, and how long each of them lasts."""

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from autoimprove.execute import tool_caches
from autoimprove.system import layer_store
from autoimprove.system.files import remove


@dataclass(frozen=True)
class Layer:
    """What was written over some of the machine's folders."""

    path: Path

    def over(self, folder: Path) -> Path:
        """What was written over this one. It exists only if there is something."""
        return self.path / hashlib.sha256(os.fsencode(folder)).hexdigest()[:12] / "files"

    def folders(self) -> list[Path]:
        return [link.readlink() for link in self.path.glob("*/folder")]

    def open(self, folder: Path) -> Path:
        files = self.over(folder)
        if not files.exists():
            files.mkdir(parents=True)
            (files.parent / "folder").symlink_to(folder)
        return files

    def tidy(self) -> None:
        """Forget the folders in which nothing was written, since each costs later commands a mount."""
        for files in self.path.glob("*/files"):
            if not os.listdir(files):
                remove(files.parent)


@dataclass(frozen=True)
class Stack:
    """The layers of one command."""

    # What earlier commands wrote, the latest first.
    below: tuple[Layer, ...] = ()
    # Takes its own writes. With none, they are gone when it ends.
    top: Layer | None = None


class Layers:
    """Those of one checkout. They last no longer than its folder `owner`, and the caches no longer than `area`."""

    def __init__(self, owner: Path, area: Path) -> None:
        self._owner, self._caches_owner = owner, area / "caches"
        self._store = layer_store.store_of(owner)
        self._setup, self._build = Layer(self._store / "setup"), Layer(self._store / "build")
        self._caches = Layer(layer_store.store_of(self._caches_owner) / "caches")
        self._keeping_caches = False

    @property
    def lost(self) -> bool:
        return layer_store.is_lost(self._owner)

    @contextmanager
    def stack_for(self, role: str) -> Iterator[Stack]:
        passing = Layer(self._store / "passing") if self._keeping_caches else None
        top = {"setup": self._setup, "build": self._build}.get(role, passing)
        earlier = (self._caches,) if role == "setup" else (self._build, self._setup, self._caches)
        if top:
            layer_store.create(self._owner)
        try:
            yield Stack(tuple(each for each in earlier if each != top and each.path.exists()), top)
        finally:
            if top:
                top.tidy()
                if self._keeping_caches:
                    self._copy_caches(top)
            if passing:
                remove(passing.path)

    @contextmanager
    def keeping_caches(self) -> Iterator[None]:
        """Meanwhile, what commands add to known tools' caches is kept for every checkout, in place of what was."""
        remove(self._caches.path)
        self._keeping_caches = True
        try:
            yield
        finally:
            self._keeping_caches = False

    def drop_build(self) -> None:
        remove(self._build.path)

    def delete(self) -> None:
        remove(self._store)
        (self._owner / "layers").unlink(missing_ok=True)

    def _copy_caches(self, layer: Layer) -> None:
        for folder in layer.folders():
            for cache in tool_caches.within(folder):
                written = layer.over(folder) / cache
                if written.is_dir() and written.resolve() == written:
                    layer_store.create(self._caches_owner)
                    kept = self._caches.open(folder) / cache
                    # Only speed depends on it, so a file that cannot be linked is left out.
                    with suppress(shutil.Error):
                        shutil.copytree(written, kept, symlinks=True, copy_function=_link, dirs_exist_ok=True)


def _link(source: str, target: str) -> None:
    # The mark that an overlay leaves for a deleted file is a device.
    if os.path.isfile(source):
        Path(target).unlink(missing_ok=True)
        os.link(source, target)
