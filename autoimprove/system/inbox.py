"""Requests to a run from other processes, such as a hint. Only the run itself may write its journal."""

import secrets
import time
from pathlib import Path
from typing import Any

from autoimprove.system.files import read_json, write_json
from autoimprove.system.store import Store


def post(store: Store, kind: str, request: Any) -> Path:
    file = store.inbox / f"{kind}-{time.time_ns()}-{secrets.token_hex(2)}.json"
    write_json(file, request)
    return file


def waiting(store: Store, kind: str) -> list[tuple[Path, Any]]:
    """Oldest first. Whoever deals with one deletes its file."""
    files = sorted(store.inbox.glob(f"{kind}-*.json"))
    return [(file, request) for file in files if (request := read_json(file))]
