"""The gateway for user commands and agents: bounded time, bounded output, no survivors."""

import hashlib
import os
import selectors
import shutil
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import IO, Literal

from autoimprove.errors import Cancelled
from autoimprove.execute import reaper
from autoimprove.execute.completed import Completed, Ending, OnLine
from autoimprove.system import clock, signals
from autoimprove.system.git import clean_environment

KEPT_BYTES = 8 * 2**20
FLOOD_BYTES = 256 * 2**20
_POLL_S, _LOOK_S = 0.1, 0.05
# The engine needs some room for its journal and for git.
_RESERVE_BYTES = 512 * 2**20

# Starts a process, given the arguments of Popen.
Spawn = Callable[..., "subprocess.Popen[bytes]"]


def bash(command: str, *, pipefail: bool = False) -> list[str]:
    return ["bash", *(["-o", "pipefail"] if pipefail else []), "-c", command]


def run(
    argv: Sequence[str],
    *,
    cwd: Path,
    timeout_s: float,
    env: Mapping[str, str] | None = None,
    stdin: str = "",
    cancel: threading.Event | None = None,
    on_line: OnLine | None = None,
    owner: str = "",
    pass_fds: Sequence[int] = (),
    channel: tuple[int, int] | None = None,
    without: Collection[str] = (),
    spawn: Spawn = subprocess.Popen,
    contained: bool = False,
    spare_disk: bool = False,
) -> Completed:
    """Run a program to its end, then end whatever it left behind. Raises Cancelled once `cancel` is set.

    `env` adds to the clean environment, less the variables in `without`. `owner` tags the processes for
    `reaper.end_leftovers`. With `spare_disk`, it is ended before it fills the disk of `cwd`.
    `contained` says that it has a process namespace of its own.
    `channel` holds the descriptors that become the program's stdin and stdout, for a conversation with it.
    """
    if cancel and cancel.is_set():
        raise Cancelled
    signals.include(reaper)
    tag = reaper.new_tag(owner)
    inherited = {name: value for name, value in clean_environment().items() if name not in without}
    least_free = min(_RESERVE_BYTES, _free_bytes(cwd) // 8) if spare_disk else 0
    # Some programs trust $PWD over their working directory.
    environment = {**inherited, **(env or {}), "PWD": str(cwd), reaper.TAG: tag}
    with _input_file(stdin) as source:
        suspensions, deadline = clock.suspensions(), clock.now() + timeout_s
        started = time.perf_counter()
        try:
            child = spawn(
                argv,
                cwd=cwd,
                env=environment,
                stdin=channel[0] if channel else source,
                stdout=channel[1] if channel else subprocess.PIPE,
                pass_fds=pass_fds,
                stderr=subprocess.PIPE,
                start_new_session=True,
            )
        except (FileNotFoundError, PermissionError, NotADirectoryError) as error:
            return Completed(127, "", f"{error.filename}: {error.strerror}", 0.0)
    with child, reaper.watching(child.pid):
        watch = _Watch(child, on_line)
        try:
            ended = watch.follow(deadline, cancel, lambda: least_free > 0 and _free_bytes(cwd) < least_free)
        finally:
            reaper.end_tree(child.pid, tag, running=child.returncode is None, contained=contained)
            watch.descendants.end()
            watch.close()
    out, err = watch.streams
    return Completed(
        exit_code=child.returncode,
        stdout=out.text(),
        stderr=err.text(),
        seconds=watch.exited_at - started,
        ended=ended,
        truncated=max(out.total, err.total) > KEPT_BYTES,
        digest=out.hash.hexdigest(),
        suspended=clock.suspensions() != suspensions,
    )


def _free_bytes(folder: Path) -> int:
    try:
        return shutil.disk_usage(folder).free
    except OSError:
        return _RESERVE_BYTES  # The command has removed its own folder.


def _input_file(text: str) -> IO[bytes]:
    """A file, because a pipe would block on a program that never reads it."""
    if not text:
        return open(os.devnull, "rb")
    source = tempfile.TemporaryFile()  # noqa: SIM115 - the caller closes it
    source.write(text.encode(errors="replace"))
    source.seek(0)
    return source


class _Stream:
    """The end of one output stream."""

    def __init__(self, name: Literal["stdout", "stderr"], on_line: OnLine | None) -> None:
        self.name = name
        self.total = 0
        self.hash = hashlib.sha256()
        self.asked_to_end = False
        self._on_line = on_line
        self._kept = bytearray()
        self._unfinished = bytearray()

    def add(self, chunk: bytes) -> None:
        self.total += len(chunk)
        self.hash.update(chunk)
        self._kept += chunk
        del self._kept[:-KEPT_BYTES]
        if self._on_line:
            self._unfinished += chunk
            del self._unfinished[:-KEPT_BYTES]
            if b"\n" in chunk:
                *lines, self._unfinished = self._unfinished.split(b"\n")
                for line in lines:
                    self._tell(line)

    def finish(self) -> None:
        if self._unfinished:
            self._tell(self._unfinished)

    def text(self) -> str:
        return self._kept.decode(errors="replace")

    def _tell(self, line: bytearray) -> None:
        if self._on_line and self._on_line(self.name, line.decode(errors="replace")):
            self.asked_to_end = True


class _Watch:
    """Reads a child's output until it exits. End of file is no signal: a grandchild may hold the pipes."""

    def __init__(self, child: "subprocess.Popen[bytes]", on_line: OnLine | None) -> None:
        self.streams = (_Stream("stdout", on_line), _Stream("stderr", on_line))
        self.exited_at = 0.0
        self.descendants = reaper.Descendants(child.pid)
        self._looked_at = 0.0
        self._selector = selectors.DefaultSelector()
        for pipe, stream in zip((child.stdout, child.stderr), self.streams, strict=True):
            if pipe:
                self._selector.register(pipe, selectors.EVENT_READ, stream)
        self._exit_signal, exit_writer = os.pipe()
        self._selector.register(self._exit_signal, selectors.EVENT_READ)
        self._waited = threading.Event()
        threading.Thread(target=self._wait, args=(child, exit_writer), daemon=True).start()

    def follow(
        self, deadline: float, cancel: threading.Event | None, disk_is_short: Callable[[], bool]
    ) -> Ending | None:
        while True:
            exited = bool(self.exited_at)
            read_more = self._read(0 if exited else _POLL_S)
            if any(stream.asked_to_end for stream in self.streams):
                return "asked"
            if sum(stream.total for stream in self.streams) > FLOOD_BYTES:
                return "flood"
            if exited or time.perf_counter() > self._looked_at + _LOOK_S:
                self._looked_at = time.perf_counter()
                self.descendants.look()
                if disk_is_short():
                    return "disk"
            # A chatty grandchild must not keep this loop alive.
            if exited and (not read_more or time.perf_counter() > self.exited_at + 1):
                for stream in self.streams:
                    stream.finish()
                return None
            if cancel and cancel.is_set():
                raise Cancelled
            if not exited and clock.now() > deadline:
                return "timeout"

    def close(self) -> None:
        self._waited.wait()
        self._selector.close()
        os.close(self._exit_signal)

    def _read(self, wait_s: float) -> bool:
        read_more = False
        for key, _ in self._selector.select(wait_s):
            chunk = os.read(key.fd, 2**18)
            if chunk:
                key.data.add(chunk)
                read_more = True
            else:
                self._selector.unregister(key.fileobj)
        return read_more

    def _wait(self, child: "subprocess.Popen[bytes]", exit_writer: int) -> None:
        child.wait()
        self.exited_at = time.perf_counter()
        os.close(exit_writer)
        self._waited.set()
