"""A folder of this user's own, inside one that all users share."""

import os
from pathlib import Path

from autoimprove.errors import NotReady

# Someone else may hold the first name: a user namespace can give two users the same id.
_ENDINGS = ("", *(f"-{number}" for number in range(2, 10)))


def private_folder(shared: str) -> Path:
    for ending in _ENDINGS:
        folder = Path(shared).resolve() / f"autoimprove-{os.geteuid()}{ending}"
        if not folder.is_symlink():
            folder.mkdir(mode=0o700, exist_ok=True)
            if folder.stat().st_uid == os.geteuid():
                return folder
    raise NotReady(f"{folder} is not a folder of your own.", "Have it removed, then run this again.")
