"""How records are stored."""

import typing
from dataclasses import is_dataclass, replace

import msgspec
import pytest

from autoimprove.journal import records, writer
from autoimprove.journal.baseline import Baseline
from autoimprove.journal.experiment import Experiment
from autoimprove.journal.file import load_state
from autoimprove.journal.schema import load
from autoimprove.journal.setup import Setup
from autoimprove.journal.state import RunState
from autoimprove.journal.verdict import Resources
from autoimprove.system.checkout_config import CheckoutConfig
from autoimprove.system.store import Store

CASES = {f"case-{number}": float(number % 2) for number in range(10_000)}


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path)


def begun(store, **baseline):
    store.create()
    state = RunState()
    writer.append(store, state, records.RunStarted("id", "name", "higher", "b", "", None, "base", False))
    setup = Setup("base", "improve.md", CheckoutConfig())
    writer.append(store, state, records.Calibrated(setup, Baseline(score=1.0, **baseline)))
    return state


def stored_types():
    waiting, seen = [records.Record], set()
    while waiting:
        if (kind := waiting.pop()) in seen:
            continue
        seen.add(kind)
        waiting += typing.get_args(kind)
        if isinstance(kind, type) and (is_dataclass(kind) or issubclass(kind, msgspec.Struct)):
            waiting += typing.get_type_hints(kind).values()
    assert CheckoutConfig in seen
    return {kind for kind in seen if isinstance(kind, type)}


def test_every_stored_type_is_stored_by_its_fields_names():
    assert [kind for kind in stored_types() if hasattr(kind, "_fields")] == []


def test_replace_takes_whatever_a_record_holds_as_mypy_believes():
    held = [kind for kind in stored_types() if kind.__module__ != records.__name__]
    assert [kind for kind in held if issubclass(kind, msgspec.Struct) and not is_dataclass(kind)] == []
    changed = replace(Experiment(1, "Edit", "kept", runs=2), status="error")
    assert changed == Experiment(1, "Edit", "error", runs=2)


def test_a_field_that_was_not_stored_is_shown_with_its_default():
    stored = {"id": 1, "title": "Edit", "status": "kept", "resources": {"wall_s": 1.0}}
    whole = Experiment(1, "Edit", "kept", resources=Resources(1.0))
    assert load(stored, Experiment).to_json() == whole.to_json()


def test_a_file_name_that_is_not_utf_8_comes_back(store):
    experiment = Experiment(1, "Edit", "discarded", files_changed=("caf\udce9",), untested={"\udce9": [1]})
    writer.append(store, begun(store), records.Decided(experiment))
    (read,) = load_state(store).experiments
    assert (read.files_changed, read.untested) == (experiment.files_changed, experiment.untested)


@pytest.mark.parametrize("fields", [{"score": float("nan")}, {"runs": "many"}])
def test_a_record_that_could_not_be_read_back_is_not_written(store, fields):
    state = begun(store)
    with pytest.raises(ValueError, match=r"JSON|runs"):
        writer.append(store, state, records.Decided(Experiment(1, "Edit", "discarded", **fields)))
    assert load_state(store).experiments == []


def test_only_the_cases_that_changed_are_stored(store):
    state = begun(store, case_values=CASES)
    first = CASES | {"case-0": 1.0}
    outcomes = [
        ("kept", first),
        ("discarded", first | {"case-1": 0.0}),
        ("kept", first),
        ("discarded", CASES),
    ]
    size = store.journal.stat().st_size
    for number, (status, values) in enumerate(outcomes, 1):
        writer.append(store, state, records.Decided(Experiment(number, "Edit", status, case_values=values)))
    writer.derive(store, state)
    files = sum(each.stat().st_size for each in store.folder.glob("experiments/*"))
    assert store.journal.stat().st_size - size < 8000 > files

    # An experiment that lacks a case is stored whole.
    outcomes.append(("discarded", {"case-0": 1.0}))
    writer.append(
        store, state, records.Decided(Experiment(5, "Edit", "discarded", case_values=outcomes[4][1]))
    )
    read = [each.to_json()["case_values"] for each in load_state(store).experiments]
    assert read == [values for _, values in outcomes]
