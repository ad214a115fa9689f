"""Mounting layers over folders, in a namespace that bubblewrap then starts from. Any version of it can do that."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from autoimprove.execute import linux
from autoimprove.execute.layers import Stack
from autoimprove.system import layer_store
from autoimprove.system.files import remove

_CLONE_NEWNS, _CLONE_NEWUSER = 0x20000, 0x10000000
_MS_RDONLY, _MS_NOSUID, _MS_REMOUNT, _MS_BIND, _MS_REC, _MS_SLAVE = 1, 2, 32, 4096, 16384, 1 << 19


@dataclass(frozen=True)
class Overlay:
    folder: Path
    # Earlier layers, the latest first.
    below: tuple[Path, ...] = ()
    # Where writes go. With none, they go to memory.
    upper: Path | None = None

    @classmethod
    def of(cls, folder: Path, stack: Stack) -> "Overlay":
        # The kernel refuses a lower layer that lies within another.
        if not (stack.below or stack.top) or layer_store.all_stores().is_relative_to(folder):
            return cls(folder)
        below = tuple(files for layer in stack.below if (files := layer.over(folder)).exists())
        if not stack.top:
            return cls(folder, below)
        upper = stack.top.open(folder)
        _make_like(upper, folder)
        remove(upper.with_name("work"))
        upper.with_name("work").mkdir()
        return cls(folder, below, upper)


@cache
def is_real_root() -> bool:
    """Only the machine's own root can put a layer over a folder that has something mounted within it."""
    whole_machine = Path("/proc/self/uid_map").read_text().split() == ["0", "0", "4294967295"]
    return whole_machine and linux.has_capability(linux.CAP_SYS_ADMIN)


def mount_all(overlays: Sequence[Overlay], stage: Path) -> None:
    """Enter a new namespace, and there mount each at `stage`/INDEX. Raises OSError."""
    _enter_namespace()
    linux.call("mount", b"tmpfs", os.fsencode(stage), b"tmpfs", 0, None)
    for index, overlay in enumerate(overlays):
        os.mkdir(target := stage / str(index))
        if not (upper := overlay.upper):
            os.makedirs(upper := stage / f"{index}-layer/files")
            os.mkdir(upper.with_name("work"))
            _make_like(upper, overlay.folder)
        _mount(target, [*overlay.below, overlay.folder], upper)
    if is_real_root():
        # Devices stay usable, as they would not under bubblewrap's own read-only mount.
        with suppress(OSError):
            linux.call("mount", None, b"/dev", None, _MS_REMOUNT | _MS_BIND | _MS_RDONLY | _MS_NOSUID, None)


def _enter_namespace() -> None:
    user, group = os.geteuid(), os.getegid()
    if linux.has_capability(linux.CAP_SYS_ADMIN):
        linux.call("unshare", _CLONE_NEWNS)
    else:
        linux.call("unshare", _CLONE_NEWNS | _CLONE_NEWUSER)
        for name, text in (
            ("setgroups", "deny"),
            ("uid_map", f"{user} {user} 1"),
            ("gid_map", f"{group} {group} 1"),
        ):
            os.write(os.open(f"/proc/self/{name}", os.O_WRONLY), text.encode())
    linux.call("mount", None, b"/", None, _MS_REC | _MS_SLAVE, None)


def _mount(target: Path, lowers: Sequence[Path], upper: Path) -> None:
    # Their own paths may hold a comma or a colon, which mean something in the options.
    descriptors = [os.open(folder, os.O_PATH) for folder in (upper, upper.with_name("work"), *lowers)]
    try:
        files, work, *below = (f"/proc/self/fd/{each}" for each in descriptors)
        # Without `volatile`, unmounting would wait until the whole disk is synced.
        options = (
            f"lowerdir={':'.join(below)},upperdir={files},workdir={work},index=off,volatile,metacopy=off,"
        )
        options += "redirect_dir=on" if is_real_root() else "userxattr"
        linux.call("mount", b"overlay", os.fsencode(target), b"overlay", 0, options.encode())
    finally:
        for descriptor in descriptors:
            os.close(descriptor)


def _make_like(upper: Path, folder: Path) -> None:
    """The merged folder shows the upper one's mode and owner."""
    details = os.stat(folder)
    os.chmod(upper, details.st_mode & 0o7777 | 0o700)
    if is_real_root():
        os.chown(upper, details.st_uid, details.st_gid)
