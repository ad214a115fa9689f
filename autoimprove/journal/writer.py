"""Appending to the journal, and writing the files that are derived from it. Only a Run does either."""

import json
import os
from collections.abc import Mapping
from dataclasses import replace

from autoimprove.journal.experiment import Experiment, timestamp
from autoimprove.journal.file import fold
from autoimprove.journal.records import Decided, Record, Replayed, decode, encode
from autoimprove.journal.state import RunState
from autoimprove.system.files import write_json
from autoimprove.system.secrets import redact_within
from autoimprove.system.store import Store
from autoimprove.text import slug

# Beyond this, the files would repeat what the journal stores once. `show --json` has every value.
_MOST_CASES_IN_A_FILE = 1000


def append(store: Store, state: RunState, record: Record, elapsed_s: float = 0.0) -> None:
    """Write a record durably, then fold it into `state`. The caller must hold the lock."""
    if isinstance(record, Decided | Replayed):
        record = _without_unchanged_cases(record, state.best_cases)
    stored = redact_within({**encode(record), "at": timestamp(), "elapsed_s": round(elapsed_s, 3)})
    line = json.dumps(stored, allow_nan=False)
    decode(stored)  # A record that could not be read back would leave the whole journal damaged.
    store.append_line(line)
    fold(store, state, json.loads(line))


def _without_unchanged_cases(record: Decided | Replayed, best: Mapping[str, float]) -> Decided | Replayed:
    values = record.experiment.case_values
    if not values or values.keys() != best.keys():
        return record
    changes = {name: value for name, value in values.items() if value != best[name]}
    return type(record)(replace(record.experiment, case_values=changes), cases_as_changes=True)


def derive(store: Store, state: RunState) -> None:
    """Write whichever derived files are missing."""
    baseline = {"score": state.baseline_score, "commit": state.base_commit, "timestamp": state.started_at}
    write_json(store.folder / "baseline.json", baseline)
    folder = store.folder / "experiments"
    there = os.listdir(folder) if folder.exists() else []
    written = {name.partition("-")[0] for name in there if name.endswith(".json")}
    rejudged = state.rejudged
    for each in state.experiments:
        if f"{each.id:03}" not in written or each.id in rejudged:
            derive_experiment(store, each)


def derive_experiment(store: Store, experiment: Experiment) -> None:
    if len(experiment.case_values) > _MOST_CASES_IN_A_FILE:
        experiment = replace(experiment, case_values={})
    name = f"{experiment.id:03}-{slug(experiment.title)}.json"
    write_json(store.folder / "experiments" / name, experiment.to_json())
