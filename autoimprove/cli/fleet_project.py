"""What a fleet project's background process prints, to its own log and to the combined one."""

from contextlib import nullcontext
from typing import NoReturn

from autoimprove.cli.run import conclude
from autoimprove.extras.fleet import worker
from autoimprove.extras.fleet.base import Base
from autoimprove.extras.fleet.config import Entry, Fleet
from autoimprove.journal.experiment import Experiment
from autoimprove.journal.live import LiveStatus, Observer
from autoimprove.journal.state import RunState
from autoimprove.objectives.choose import summary_of
from autoimprove.ui import outcome
from autoimprove.ui.dialog import TerminalDialog
from autoimprove.ui.lines import experiment_line
from autoimprove.ui.progress import run_progress


def work(base: Base, fleet: Fleet, entry: Entry) -> NoReturn:
    with run_progress() as progress:
        relay = _Relay(base, entry, progress)
        state = worker.work(base, fleet, entry, TerminalDialog(headless=True), lambda: nullcontext(relay))
    summary = summary_of(state)
    result = summary.lead
    base.tell(entry.name, f"Stopped: {outcome.why_stopped(state)}\n{result.label}: {result.text}")
    if summary.alarm:
        base.tell(entry.name, summary.alarm)
    conclude(state, entry.folder)


class _Relay(Observer):
    """Copies the run's news to the combined log."""

    def __init__(self, base: Base, entry: Entry, own: Observer) -> None:
        self._base, self._entry, self._own = base, entry, own

    def decided(self, state: RunState, experiment: Experiment) -> None:
        self._own.decided(state, experiment)
        self._base.tell(self._entry.name, experiment_line(state, experiment).strip())

    def live_status(self, state: RunState, live_status: LiveStatus) -> None:
        self._own.live_status(state, live_status)

    def notice(self, text: str) -> None:
        self._own.notice(text)
        self._base.tell(self._entry.name, text)
