"""Where named loops keep their records, and which are running. `status` asks, so this imports little."""

from pathlib import Path

from autoimprove.system.store import Store

FOLDER = "loops"
_SCHEDULE = "every"


def loop_stores(folder: Path) -> list[Store]:
    """Those that are running come first, and then the latest."""

    def rank(store: Store) -> tuple[bool, float]:
        return is_running(store), store.folder.stat().st_mtime

    found = (each for each in Store(folder, FOLDER).folder.glob("*") if each.is_dir())
    return sorted((Store(folder, f"{FOLDER}/{each.name}") for each in found), key=rank, reverse=True)


def is_loop(store: Store) -> bool:
    return store.inner.startswith(f"{FOLDER}/")


def schedule_of(store: Store) -> Store:
    """`--every` holds this one's lock between its starts too, and hears `stop` through it."""
    return Store(store.project_folder, f"{FOLDER}/{store.folder.name}/{_SCHEDULE}")


def is_running(store: Store) -> bool:
    return store.is_locked() or schedule_of(store).is_locked()


def running_loops(folder: Path) -> list[Store]:
    return [store for store in loop_stores(folder) if is_running(store)]


def ask_to_stop(store: Store) -> None:
    for each in (schedule_of(store), store):
        if each.is_locked():
            each.stop_request.touch()
