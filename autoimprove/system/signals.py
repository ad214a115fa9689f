"""What Ctrl-C, a shutdown, a closed terminal and Ctrl-Z do: the same to our commands as to us."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Protocol

from autoimprove.system import clock

# For this long after one signal, more are ignored, so that they cannot cut the clearing up short.
_CLEARING_UP_S = 15.0


class Commands(Protocol):
    """The commands that this process has started."""

    def end_own(self) -> None: ...

    def paused(self) -> AbstractContextManager[None]: ...


_commands: Commands | None = None


def include(commands: Commands) -> None:
    """Have signals reach them too. Until one is started, nothing has to be imported for them."""
    global _commands
    _commands = commands


@contextmanager
def interruptible() -> Iterator[list[int]]:
    """Within this, SIGINT, SIGTERM and SIGHUP raise KeyboardInterrupt. No command of ours outlives it.

    Yields the signals that were heard.
    """
    heard: list[int] = []
    deaf_until = 0.0
    on_terminal = list(filter(os.isatty, (1, 2)))

    def interrupt(signum: int, _frame: object) -> None:
        nonlocal deaf_until
        if signum == signal.SIGHUP:
            for descriptor in on_terminal:  # Writing there would now fail.
                os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
        if time.monotonic() >= deaf_until:
            deaf_until = time.monotonic() + _CLEARING_UP_S
            heard.append(signum)
            raise KeyboardInterrupt

    handlers = {signal.SIGINT: interrupt, signal.SIGTERM: interrupt, signal.SIGCONT: _resumed}
    # nohup ignores SIGHUP on purpose, and a shell with no job control SIGTSTP.
    for signum, handler in ((signal.SIGHUP, interrupt), (signal.SIGTSTP, _suspend)):
        if signal.getsignal(signum) != signal.SIG_IGN:
            handlers[signum] = handler
    with _handled_by(handlers):
        try:
            yield heard
        finally:
            # The signal may have come just as a command was being started or ended.
            if heard and _commands:
                _commands.end_own()


@contextmanager
def passed_on() -> Iterator[None]:
    """For a program that embeds us: clear up as `interruptible` does, then let it have its signal."""
    heard: list[int] = []
    try:
        with interruptible() as heard:
            yield
    finally:
        if heard and heard[0] != signal.SIGINT:
            signal.raise_signal(heard[0])


@contextmanager
def deferred() -> Iterator[None]:
    """Python runs handlers in the main thread whichever thread the signal reaches, so a mask would not do."""
    arrived: list[int] = []
    ending = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    try:
        with _handled_by(dict.fromkeys(ending, lambda signum, _: arrived.append(signum))):
            yield
    finally:
        if arrived:
            signal.raise_signal(arrived[0])


@contextmanager
def _handled_by(handlers: Mapping[signal.Signals, Callable[[int, object], None]]) -> Iterator[None]:
    """Only the main thread can set handlers, so in any other this does nothing."""
    if threading.current_thread() is not threading.main_thread():
        handlers = {}
    before = {signum: signal.signal(signum, handler) for signum, handler in handlers.items()}
    try:
        yield
    finally:
        for signum, earlier in before.items():
            signal.signal(signum, earlier)


def _suspend(_signum: int, _frame: object) -> None:
    """Our commands have sessions of their own, so the terminal's Ctrl-Z does not reach them."""
    clock.note_suspension()
    with _commands.paused() if _commands else nullcontext():
        os.kill(os.getpid(), signal.SIGSTOP)


def _resumed(_signum: int, _frame: object) -> None:
    clock.note_suspension()
