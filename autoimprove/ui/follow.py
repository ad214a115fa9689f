"""Keeping up with a run that another process is writing."""

import time

from autoimprove.journal.file import catch_up
from autoimprove.journal.live import LiveStatus, read_live_status
from autoimprove.journal.state import RunState
from autoimprove.system.store import Store
from autoimprove.ui.progress import run_progress

POLL_S = 0.25


class Follower:
    """Reads only what the journal gained, and starts again when `--fresh` replaces it."""

    def __init__(self, store: Store, state: RunState | None = None) -> None:
        self.store = store
        # A self-reported run has no journal to follow.
        self._fixed = state is not None and state.self_reported
        self.state = state if state and self._fixed else RunState()
        self._offset = 0
        self._first_record = b""

    def update(self) -> RunState:
        if self._fixed:
            return self.state
        first_record = self._read_first_record()
        if first_record != self._first_record:
            self.state, self._offset, self._first_record = RunState(), 0, first_record
        self._offset = catch_up(self.store, self.state, self._offset)
        return self.state

    @property
    def live(self) -> bool:
        return self.state.locked or self.state.stepping

    @property
    def version(self) -> str:
        """Changes whenever a view of the state would."""
        return f"{self.state.run_id}:{self._offset}:{self.state.locked}"

    def live_status(self) -> LiveStatus:
        return read_live_status(self.store) or LiveStatus(self.state.duration_s)

    def _read_first_record(self) -> bytes:
        try:
            with self.store.journal.open("rb") as journal:
                return journal.readline()
        except FileNotFoundError:
            return b""


def follow_in_lines(follower: Follower) -> None:
    """Print every verdict, past and to come, until the run ends."""
    run_id, shown = "", 0
    with run_progress() as progress:
        while True:
            state = follower.update()
            for experiment in state.experiments[shown if state.run_id == run_id else 0 :]:
                progress.decided(state, experiment)
            run_id, shown = state.run_id, len(state.experiments)
            if not follower.live:
                return
            progress.live_status(state, follower.live_status())
            time.sleep(POLL_S)
