"""Appending to the journal, and writing the files that are derived from it. Only a Run does either."""

import json

from autoimprove.journal.experiment import Experiment, timestamp
from autoimprove.journal.file import fold
from autoimprove.journal.records import Record, decode, encode
from autoimprove.journal.state import RunState
from autoimprove.system.files import write_json
from autoimprove.system.secrets import redact_within
from autoimprove.system.store import Store
from autoimprove.text import slug


def append(store: Store, state: RunState, record: Record, elapsed_s: float = 0.0) -> None:
    """Write a record durably, then fold it into `state`. The caller must hold the lock."""
    stored = redact_within({**encode(record), "at": timestamp(), "elapsed_s": round(elapsed_s, 3)})
    line = json.dumps(stored, allow_nan=False)
    decode(stored)  # A record that could not be read back would leave the whole journal damaged.
    store.append_line(line)
    fold(store, state, json.loads(line))


def derive(store: Store, state: RunState) -> None:
    """Write whichever derived files are missing."""
    baseline = {"score": state.baseline_score, "commit": state.base_commit, "timestamp": state.started_at}
    write_json(store.folder / "baseline.json", baseline)
    for experiment in state.experiments:
        derive_experiment(store, experiment, anew=experiment.id in state.withdrawn)


def derive_experiment(store: Store, experiment: Experiment, *, anew: bool = False) -> None:
    path = store.folder / "experiments" / f"{experiment.id:03}-{slug(experiment.title)}.json"
    if anew or not path.exists():
        write_json(path, experiment.to_json())
