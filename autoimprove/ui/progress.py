"""Showing a run while it goes: a live display on a terminal, plain lines anywhere else."""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

from autoimprove.journal.experiment import Experiment
from autoimprove.journal.live import LiveStatus
from autoimprove.journal.state import RunState
from autoimprove.system.secrets import redact
from autoimprove.text import printable
from autoimprove.ui.lines import activity_line, experiment_line
from autoimprove.ui.output import echo


class Display(Protocol):
    def start(self) -> None: ...

    def stop(self) -> None: ...

    def write(self, line: str, *, wrap: bool) -> None: ...

    def refresh(self, state: RunState, live_status: LiveStatus) -> None: ...


class Progress:
    """An Observer that lets one thread at a time reach its display."""

    def __init__(self, display: Display) -> None:
        self._display = display
        self._lock = threading.RLock()
        self._pauses = 0
        self._held: list[tuple[str, bool]] = []

    def decided(self, state: RunState, experiment: Experiment) -> None:
        self._write(redact(experiment_line(state, experiment)), wrap=False)

    def live_status(self, state: RunState, live_status: LiveStatus) -> None:
        with self._lock:
            if not self._pauses:
                self._display.refresh(state, live_status)

    def notice(self, text: str) -> None:
        self._write(printable(redact(text)), wrap=True)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Leave the terminal to a question. Lines that arrive meanwhile are printed afterwards."""
        with self._lock:
            self._pauses += 1
            self._display.stop()
        try:
            yield
        finally:
            with self._lock:
                self._pauses -= 1
                if not self._pauses:
                    self._release()
                    self._display.start()

    def close(self) -> None:
        with self._lock:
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
            self._display.write(line, wrap=wrap)


class PlainDisplay:
    """For logs and pipes: a line for each verdict, and one for each wait, so that silence is explained."""

    def __init__(self, *, to_stderr: bool) -> None:
        self._to_stderr = to_stderr
        self._waiting: set[int] = set()

    def start(self) -> None:
        pass

    def stop(self) -> None:
        pass

    def write(self, line: str, *, wrap: bool) -> None:
        echo(line, err=self._to_stderr)

    def refresh(self, state: RunState, live_status: LiveStatus) -> None:
        waiting = {each.worker: each for each in live_status.workers if each.until is not None}
        for worker in sorted(waiting.keys() - self._waiting):
            self.write(activity_line(waiting[worker], time.time()), wrap=True)
        self._waiting = set(waiting)


def can_redraw(*, to_stderr: bool = False) -> bool:
    stream = sys.stderr if to_stderr else sys.stdout
    return stream.isatty() and os.environ.get("TERM") not in ("dumb", "unknown")


@contextmanager
def run_progress(*, to_stderr: bool = False) -> Iterator[Progress]:
    display: Display = PlainDisplay(to_stderr=to_stderr)
    if can_redraw(to_stderr=to_stderr):
        from autoimprove.ui.live import LiveDisplay

        display = LiveDisplay(to_stderr=to_stderr)
    progress = Progress(display)
    display.start()
    try:
        yield progress
    finally:
        progress.close()
