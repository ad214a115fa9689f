"""The command in a process of its own, forked from one that has already imported it.

Starting Python and importing the package costs more than most short commands do. Everything else is real: the
process, its environment, its terminal, its signals and its exit code.
"""

import fcntl
import multiprocessing
import os
import signal
import subprocess
import sys
import tempfile
import termios
import time
from pathlib import Path

import psutil
from pexpect.fdpexpect import fdspawn

from tests.support.repo import Repo

# pytest is there because each child imports the main module again.
_PRELOADED = ["pytest", "tests.support.preloaded", __name__]
_TIMEOUT_S = 300


class ForkedRepo(Repo):
    def cli(self, *args, code=0, env=None, stdin=None):
        if stdin or any(name.startswith("PYTHON") for name in env or ()):
            return super().cli(*args, code=code, env=env, stdin=stdin)
        with tempfile.TemporaryDirectory() as folder:
            streams = [Path(folder, name) for name in ("in", "out", "err")]
            for stream in streams:
                stream.touch()
            process = _start(self.path, args, env or {}, streams)
            process.join(_TIMEOUT_S)
            process.kill()
            _, out, err = (stream.read_text() for stream in streams)
        assert process.exitcode == code, f"exit {process.exitcode}\n{out}\n{err}"
        assert "Process ForkServerProcess" not in err, err  # The heading of an uncaught exception.
        done = subprocess.CompletedProcess(args, code, out, err)
        done.output = out + err
        return done

    def spawn(self, *args, prepare=None):
        """Start it without waiting, and without its output. `prepare` is called first, in its process."""
        return Spawned(_start(self.path, args, {}, [os.devnull] * 3, prepare))


class Spawned:
    def __init__(self, process):
        self._process, self.pid = process, process.pid

    def wait(self, seconds=_TIMEOUT_S):
        """Its exit code, or None if it is still running."""
        self._process.join(seconds)
        return self._process.exitcode

    def end(self, signum):
        """Its exit code after this signal."""
        if self._process.is_alive():
            os.kill(self.pid, signum)
        return self.wait()


class Terminal(fdspawn):
    """`autoimprove ARGS` on a pseudo-terminal."""

    def __init__(self, repo, *args):
        master, self._slave = os.openpty()
        super().__init__(master, encoding="utf-8", timeout=_TIMEOUT_S)
        self.process = _start(repo.path, args, {"NO_COLOR": "1"}, [os.ttyname(self._slave)] * 3)
        # With neither end open yet, the terminal would read as ended.
        self.expect(r"(?=[\s\S])")
        os.close(self._slave)

    def sendcontrol(self, key):
        # Python misses a signal that comes just as it starts to read, until that read ends.
        while psutil.Process(self.process.pid).status() == psutil.STATUS_RUNNING:
            time.sleep(0.01)
        self.send(chr(ord(key) & 0x1F))

    def wait(self):
        self.process.join(_TIMEOUT_S)
        self.close()
        return self.process.exitcode


def _start(folder, args, env, streams, prepare=None):
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(_PRELOADED)
    arguments = (folder, args, {**os.environ, **env}, streams, prepare)
    process = context.Process(target=_become_command, args=arguments, daemon=True)
    process.start()
    return process


def _become_command(folder, args, env, streams, prepare):
    from autoimprove.__main__ import main

    os.setsid()
    for number, path in enumerate(streams):
        os.dup2(os.open(path, os.O_RDWR), number)
    if os.isatty(0):
        fcntl.ioctl(0, termios.TIOCSCTTY, 0)
    sys.stdin, sys.stdout, sys.stderr = (
        os.fdopen(number, mode, buffering=1, encoding="utf-8", closefd=False)
        for number, mode in enumerate("rww")
    )
    # Under `nohup` or in the background, the tests' own process ignores these.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(env)
    sys.argv = ["autoimprove", *args]
    if prepare:
        prepare()
    main()
