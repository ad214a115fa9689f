"""Reading `.autoimprove/journal.jsonl`."""

import json

from autoimprove.errors import AutoimproveError, NotReady
from autoimprove.journal import migrate
from autoimprove.journal.records import FORMAT, decode
from autoimprove.journal.schema import Json
from autoimprove.journal.state import RunState
from autoimprove.system.store import FOLDER, Store


def load_state(store: Store) -> RunState | None:
    """The run's state, or None if there is no run. Reads only, so it is safe beside a live run."""
    state = RunState()
    catch_up(store, state, 0)
    return state if state.run_id else None


def catch_up(store: Store, state: RunState, offset: int) -> int:
    """Fold the records from byte `offset` on into `state`, and return the offset to go on from."""
    state.locked = store.is_locked()
    if not store.journal.exists():
        return 0
    with store.journal.open("rb") as lines:
        lines.seek(offset)
        for line in lines:
            if not line.endswith(b"\n"):
                break  # Torn by a crash, or still being written.
            try:
                if line.strip():
                    fold(store, state, json.loads(line))
            except (ValueError, KeyError, TypeError, AttributeError) as error:
                lines.seek(0)
                line_number = lines.read(offset).count(b"\n") + 1
                raise AutoimproveError(
                    f"{store.journal}:{line_number}: this record is damaged ({error}).",
                    f"Mend or delete that line, or move {FOLDER}/ away to start anew. Kept commits stay in git.",
                ) from error
            offset += len(line)
    return offset


def fold(store: Store, state: RunState, stored: Json) -> None:
    if stored["format"] > FORMAT:
        raise NotReady(
            f"{store.journal} has format {stored['format']}, from a newer autoimprove.",
            "Upgrade autoimprove to open it. Nothing was changed.",
        )
    state.updated_at = stored.get("at", state.updated_at)
    state.duration_s = max(state.duration_s, stored.get("elapsed_s", 0.0))
    if record := decode(migrate.record(stored)):
        state.apply(record)
