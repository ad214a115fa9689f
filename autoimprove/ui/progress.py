"""Showing a run while it goes: a live display on a terminal, plain lines anywhere else."""

import os
import select
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from autoimprove.journal.experiment import Experiment
from autoimprove.journal.live import LiveStatus, Observer
from autoimprove.journal.state import RunState
from autoimprove.system.secrets import redact
from autoimprove.text import one_line, printable, some
from autoimprove.ui.lines import activity_line, experiment_line
from autoimprove.ui.output import echo

if TYPE_CHECKING:  # It loads rich, which only a terminal needs.
    from autoimprove.ui.live import LiveDisplay


class Progress(Observer):
    """Lets one thread at a time print. With no `display`, it prints plain lines."""

    def __init__(self, display: "LiveDisplay | None", *, to_stderr: bool) -> None:
        self._display, self._to_stderr = display, to_stderr
        self._lock = threading.RLock()
        self._pauses = 0
        self._held: list[tuple[str, bool]] = []
        self._waiting: set[int] = set()

    def decided(self, state: RunState, experiment: Experiment) -> None:
        self._write(redact(experiment_line(state, experiment)), wrap=False)

    def live_status(self, state: RunState, live_status: LiveStatus) -> None:
        with self._lock:
            if self._display:
                self._display.refresh(state, live_status)
                return
            # A line for each wait, so that silence in a log is explained.
            waiting = {each.worker: each for each in live_status.workers if each.until is not None}
            for worker in sorted(waiting.keys() - self._waiting):
                self._write(activity_line(waiting[worker]), wrap=True)
            self._waiting = set(waiting)

    def notice(self, text: str) -> None:
        self._write(printable(redact(text)), wrap=True)

    def ask_hint(self, stuck: Experiment, wait_s: float | None, cancel: threading.Event) -> str | None:
        deadline = time.monotonic() + (wait_s or float("inf"))
        files = one_line(some(stuck.files_changed, 3))
        silence = f" (it goes on by itself in {wait_s:.0f}s)" if wait_s else ""
        with self.paused():
            echo(f"The agent is stuck: three failures in a row on {files}.", err=True)
            echo(f"Type a hint, or press Enter to go on{silence}: ", err=True, newline=False)
            while not cancel.is_set() and time.monotonic() < deadline:
                if select.select([sys.stdin], [], [], 0.2)[0]:
                    return sys.stdin.readline().strip() or None
            echo(err=True)
        return None

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Leave the terminal to a question. Lines that arrive meanwhile are printed afterwards."""
        with self._lock:
            self._pauses += 1
            if self._display:
                self._display.stop()
        try:
            yield
        finally:
            with self._lock:
                self._pauses -= 1
                if not self._pauses:
                    self.start()

    def start(self) -> None:
        self._release()
        if self._display:
            self._display.start()

    def close(self) -> None:
        with self._lock:
            if self._display:
                self._display.stop()
            self._release()

    def _write(self, line: str, *, wrap: bool) -> None:
        with self._lock:
            self._held.append((line, wrap))
            if not self._pauses:
                self._release()

    def _release(self) -> None:
        held, self._held = self._held, []
        for line, wrap in held:
            if self._display:
                self._display.write(line, wrap=wrap)
            else:
                echo(line, err=self._to_stderr)


def can_redraw(*, to_stderr: bool = False) -> bool:
    stream = sys.stderr if to_stderr else sys.stdout
    return stream.isatty() and os.environ.get("TERM") not in ("dumb", "unknown")


@contextmanager
def run_progress(*, to_stderr: bool = False) -> Iterator[Progress]:
    display = None
    if can_redraw(to_stderr=to_stderr):
        from autoimprove.ui.live import LiveDisplay

        display = LiveDisplay(to_stderr=to_stderr)
    progress = Progress(display, to_stderr=to_stderr)
    progress.start()
    try:
        yield progress
    finally:
        progress.close()
