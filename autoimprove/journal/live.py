"""What a live run is doing right now. Shown and published, never journalled."""

import json
from contextlib import suppress

from msgspec import Struct

from autoimprove.journal.experiment import Experiment
from autoimprove.journal.schema import dump, load
from autoimprove.journal.state import RunState
from autoimprove.structs import replaceable
from autoimprove.system.files import read_json, write_atomically
from autoimprove.system.secrets import redact_within
from autoimprove.system.store import Store


@replaceable
class Activity(Struct, frozen=True):
    worker: int
    experiment: int | None
    # A few words: "proposing", "testing", "measuring, run 3", "usage limit".
    phase: str
    provider: str = ""
    title: str = ""
    # Epoch seconds. `until` is set while the worker waits for a known moment.
    since: float = 0.0
    until: float | None = None


@replaceable
class LiveStatus(Struct, frozen=True):
    elapsed_s: float
    workers: tuple[Activity, ...] = ()


def publish(store: Store, status: LiveStatus) -> None:
    # The folder may be being deleted, or the disk full for a moment. The next call makes up for that.
    with suppress(OSError):
        store.restore_folder()
        write_atomically(store.live_status, json.dumps(redact_within(dump(status))))


def read_live_status(store: Store) -> LiveStatus | None:
    """What the engine is doing now, or None if none is running."""
    stored = read_json(store.live_status) if store.is_locked() else None
    return load(stored, LiveStatus) if stored else None


class Observer:
    """Hears a run as it goes. Calls may come from any thread. This one ignores them all."""

    def decided(self, state: RunState, experiment: Experiment) -> None:
        pass

    def live_status(self, state: RunState, live_status: LiveStatus) -> None:
        pass

    def notice(self, text: str) -> None:
        pass
