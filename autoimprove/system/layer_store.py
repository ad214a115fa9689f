"""Where the layers are kept that hold what `setup` and `build` wrote outside their workspace.

That cannot be beside the workspace: the kernel refuses a layer that lies within the folder which it covers, and
workspaces are usually within the home folder. So a store and its owner's folder link to each other.
"""

import hashlib
import os
from contextlib import suppress
from functools import cache
from pathlib import Path

from autoimprove.system.files import remove
from autoimprove.system.private_folder import private_folder

# These file systems can be the upper layer of an overlay. A container's own root cannot.
_CAN_HOLD_LAYERS = frozenset(
    {"ext2", "ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "bcachefs", "tmpfs", "apfs"}
)


def all_stores() -> Path:
    return private_folder(_shared_folder()) / "layers"


def store_of(owner: Path) -> Path:
    """It need not exist yet."""
    return all_stores() / hashlib.sha256(os.fsencode(owner)).hexdigest()[:16]


def create(owner: Path) -> None:
    store = store_of(owner)
    for folder, name, target in ((owner, "layers", store), (store, "owner", owner)):
        folder.mkdir(parents=True, exist_ok=True)
        with suppress(FileExistsError):
            (folder / name).symlink_to(target)


def is_lost(owner: Path) -> bool:
    """Whether the system has cleared the store away since it was made."""
    return _dangles(owner / "layers")


def remove_ownerless() -> None:
    for store in all_stores().glob("*"):
        if _dangles(store / "owner"):
            with suppress(OSError):  # Another process is removing it too.
                remove(store)


def _dangles(link: Path) -> bool:
    return os.path.islink(link) and not os.path.exists(link)


@cache
def _shared_folder() -> str:
    import psutil

    mounts = sorted(psutil.disk_partitions(all=True), key=lambda each: len(each.mountpoint))
    usable = [folder for folder in ("/var/tmp", "/dev/shm", "/tmp") if os.access(folder, os.W_OK)]
    for folder in usable:
        kinds = [each.fstype for each in mounts if Path(folder).resolve().is_relative_to(each.mountpoint)]
        if kinds and kinds[-1] in _CAN_HOLD_LAYERS:
            return folder
    return next(iter(usable), "/tmp")
