"""Several goals in one folder. The first has `.autoimprove/` itself, and each other one a folder inside it."""

import json
import os
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from autoimprove.errors import UsageError
from autoimprove.journal import migrate
from autoimprove.system.store import Store
from autoimprove.text import slug

FOLDER = "goals"


class StoredGoal(NamedTuple):
    store: Store
    name: str
    # Its improve.md, from the project folder.
    file: str


def stores_in(folder: Path) -> list[Store]:
    return [
        Store(folder),
        *(Store(folder, f"{FOLDER}/{each.name}") for each in Store(folder, FOLDER).folder.glob("*")),
    ]


def goals_in(folder: Path) -> list[StoredGoal]:
    """Those that are running come first, and then the latest."""
    stores = [each for each in stores_in(folder) if each.journal.exists() or each.is_locked()]

    def rank(store: Store) -> tuple[bool, float]:
        return store.is_locked(), store.journal.stat().st_mtime if store.journal.exists() else 0.0

    return [_read(store) for store in sorted(stores, key=rank, reverse=True)]


def store_for(folder: Path, file: str, name: str = "") -> Store:
    """Where the run of this file is, or will be. `name` is its title, by which a renamed file is known."""
    import hashlib

    digest = hashlib.sha256(os.fsencode(file)).hexdigest()[:6]
    own = Store(folder, f"{FOLDER}/{slug(file.removesuffix('.md'), 'goal')}-{digest}")
    first = _read(Store(folder))
    renamed = name == first.name and not (folder / first.file).exists()
    return first.store if not own.journal.exists() and (first.file in ("", file) or renamed) else own


def named(folder: Path, name: str) -> Store:
    """By the run's name, or by its file's."""
    goals = goals_in(folder)
    for attribute in ("name", "file"):
        found = [each for each in goals if _key(getattr(each, attribute)) == _key(name)]
        if len(found) == 1:
            return found[0].store
    listed = ", ".join(f"{each.name} ({each.file})" for each in goals)
    raise UsageError(
        f"No single run here is named {name}.",
        f"Give one of these names or files: {listed}." if goals else "Start one with `autoimprove`.",
    )


def _key(name: str) -> str:
    return slug(name.removesuffix(".md"), name)


def _read(store: Store) -> StoredGoal:
    name = file = ""
    with (
        suppress(OSError, ValueError, KeyError, TypeError, AttributeError),
        store.journal.open("rb") as journal,
    ):
        for record in map(json.loads, islice(journal, 2)):
            setup = migrate.record(record).get("setup", {})
            name, file = record.get("name", name), setup.get("spec_path", file)
    return StoredGoal(store, name, file)
