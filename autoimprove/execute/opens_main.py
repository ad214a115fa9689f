"""Runs one command and counts the files that it opens. It is inside the sandbox, where alone a layer's opens show.

Arguments: REPORT_FD COMMAND... The report holds the paths to watch, and is given a count and a path for each file
that was opened, and then END. All fields end in a NUL.
"""

import _signal as signal  # type: ignore[import-not-found]
import ctypes
import errno
import os
import select
import struct
import sys

# Closes are asked for too, since the kernel merges equal events that follow one another.
IN_CLOSE, IN_OPEN, IN_OVERFLOW, IN_ISDIR = 0x18, 0x20, 0x4000, 0x40000000
END = b"end"
libc = ctypes.CDLL(None, use_errno=True)


class Watches:
    def __init__(self) -> None:
        self.descriptor = libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        self.whole = self.descriptor >= 0
        self.counts: dict[bytes, int] = {}
        # By watch: the names under which its whole folder was asked for, and those of single files in it.
        self._folders: dict[int, list[bytes]] = {}
        self._files: dict[tuple[int, bytes], list[bytes]] = {}

    def add(self, top: bytes) -> None:
        waiting, seen = [top], set()
        while waiting and self.whole:
            path = waiting.pop()
            if not os.path.isdir(path):
                folder, name = os.path.split(os.path.realpath(path))
                self._files.setdefault((self._watch(folder), name), []).append(path)
            elif (watch := self._watch(path)) not in seen and watch >= 0:
                seen.add(watch)
                self._folders.setdefault(watch, []).append(path)
                with os.scandir(path) as entries:
                    waiting += [each.path for each in entries if each.is_symlink() or each.is_dir()]

    def drain(self) -> None:
        while self.whole and select.select([self.descriptor], [], [], 0)[0]:
            events, at = os.read(self.descriptor, 2**18), 0
            while at < len(events):
                watch, mask, _, length = struct.unpack_from("iIII", events, at)
                name = events[at + 16 : at + 16 + length].rstrip(b"\0")
                at += 16 + length
                self.whole &= not mask & IN_OVERFLOW
                if mask & IN_OPEN and not mask & IN_ISDIR:
                    in_folders = (os.path.join(folder, name) for folder in self._folders.get(watch, ()))
                    for path in {*in_folders, *self._files.get((watch, name), ())}:
                        self.counts[path] = self.counts.get(path, 0) + 1

    def _watch(self, folder: bytes) -> int:
        self.drain()  # Listing the folders makes events too.
        watch: int = libc.inotify_add_watch(self.descriptor, folder, IN_OPEN | IN_CLOSE)
        self.whole &= watch >= 0 or ctypes.get_errno() != errno.ENOSPC
        return watch


def main() -> None:
    report, watches = int(sys.argv[1]), Watches()
    os.set_inheritable(report, False)
    for path in os.pread(report, os.fstat(report).st_size, 0).split(b"\0")[:-1]:
        watches.add(path)
    watches.drain()
    watches.counts.clear()
    # Python may have added a variable for itself.
    with open("/proc/self/environ", "rb") as given:
        environment = dict(entry.partition(b"=")[::2] for entry in given.read().split(b"\0") if entry)
    restored = (signal.SIGPIPE, signal.SIGXFSZ, signal.SIGTERM, signal.SIGINT)
    for signum in restored:
        signal.signal(signum, signal.SIG_IGN)
    child = os.posix_spawn("/usr/bin/env", ["env", *sys.argv[2:]], environment, setsigdef=restored)
    while not (ended := os.waitpid(child, os.WNOHANG))[0]:
        select.select([watches.descriptor] if watches.whole else [], [], [], 0.01)
        watches.drain()
    watches.drain()
    fields = [field for path, count in watches.counts.items() for field in (b"%d" % count, path)]
    os.ftruncate(report, 0)
    os.pwrite(report, b"\0".join([*fields, END, b""]) if watches.whole else b"", 0)
    code = os.waitstatus_to_exitcode(ended[1])
    os._exit(code if code >= 0 else 128 - code)
