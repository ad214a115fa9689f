"""The files of a checkout that git does not track, and putting them back as they were at some moment."""

import os
import shutil
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from autoimprove.system.cache import Cache
from autoimprove.system.files import is_real, open_up, read_json, remove, write_json

# Beyond this no copies are kept, and a file that a command spoils has to be made again.
_MOST_COPIED_BYTES = 64 * 2**20

# By path: a file's size and change time. A folder has neither.
Listing = dict[str, list[int]]


def list_files(root: Path, tops: Iterable[str], cache: Cache) -> Listing:
    """Everything at or under `tops`, less the cache's folders. No link is followed."""
    found: Listing = {}
    waiting = [top.rstrip("/") for top in tops if is_real((root / top).parent)]
    while waiting:
        path = waiting.pop()
        try:
            details = os.lstat(f"{root}/{path}")
        except (FileNotFoundError, NotADirectoryError):
            continue
        if not stat.S_ISDIR(details.st_mode):
            found[path] = [details.st_size, details.st_ctime_ns]
            continue
        if not os.access(root / path, os.R_OK | os.X_OK):
            found[path] = []
        elif not cache.holds_folder(path):
            found[path] = []
            waiting += (f"{path}/{name}" for name in os.listdir(root / path))
    return found


class Snapshot:
    """The untracked files at one moment. `folder` holds their listing, and copies of the smaller ones."""

    def __init__(self, root: Path, folder: Path, cache: Cache) -> None:
        self._root, self._folder, self._cache = root, folder, cache
        self._listing: Listing = read_json(folder / "listing.json", {})

    def take(self, tops: Iterable[str]) -> None:
        earlier, self._listing = self._listing, list_files(self._root, tops, self._cache)
        if earlier == self._listing:
            return
        for path in earlier:
            if earlier[path] != self._listing.get(path):
                with suppress(NotADirectoryError):
                    remove(self._folder / "files" / path)
        room = _MOST_COPIED_BYTES
        for path, stamp in sorted(self._listing.items(), key=lambda item: item[1]):
            if stamp and (room := room - stamp[0]) >= 0 and stamp != earlier.get(path):
                with suppress(OSError):  # A socket, or a file that cannot be read.
                    _copy(self._root / path, self._folder / "files" / path)
        write_json(self._folder / "listing.json", self._listing)

    def written_since(self, tops: Iterable[str]) -> list[str]:
        """The files that are new or changed, and no part of the cache."""
        return self._written(list_files(self._root, tops, self._cache))

    def restore(self, tops: Iterable[str]) -> bool:
        """False if a file was changed or deleted of which there is no copy."""
        root, then, now = self._root, self._listing, list_files(self._root, tops, self._cache)
        if now == then:
            return True
        for path in self._written(now):
            if not os.access((root / path).parent, os.W_OK):
                open_up(root)
            (root / path).unlink()
        for path in sorted(now, reverse=True):
            if not now[path] and then.get(path) != []:
                with suppress(OSError):  # It holds some of the cache.
                    (root / path).rmdir()
        lost = [path for path in sorted(then) if not os.path.lexists(root / path)]
        try:
            for path in lost:
                if then[path]:
                    _copy(self._folder / "files" / path, root / path)
                    then[path] = [then[path][0], (root / path).lstat().st_ctime_ns]
                else:
                    (root / path).mkdir(parents=True)
        except OSError:
            return False
        if lost:
            write_json(self._folder / "listing.json", then)
        return True

    def _written(self, now: Listing) -> list[str]:
        changed = (path for path, stamp in now.items() if stamp and stamp != self._listing.get(path))
        return sorted(path for path in changed if not self._cache.holds_file(path))


def _copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy2(source, target, follow_symlinks=False)
