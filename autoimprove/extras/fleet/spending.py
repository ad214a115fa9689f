"""What the fleet has spent, read from the projects' own journals."""

import json
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from autoimprove.engine.budget import ExternalLimits
from autoimprove.extras.fleet.base import Base
from autoimprove.extras.fleet.config import Entry, Fleet
from autoimprove.journal.goals import stores_in
from autoimprove.system.store import Store
from autoimprove.text import dollars, duration


def last_midnight() -> float:
    return datetime.now().replace(hour=0, minute=0, second=0, microsecond=0).timestamp()


@dataclass
class _Tally:
    offset: int = 0
    dollars: float = 0.0
    unpriced: int = 0

    def add(self, line: bytes, since: str) -> None:
        # A damaged record is reported by its own project, and must not stop the others.
        with suppress(ValueError, KeyError, TypeError):
            record = json.loads(line)
            if record["at"] >= since and record["type"] == "spent":
                self.dollars += record["cost_usd"]
            elif record["at"] >= since and record["type"] == "experiment":
                self.unpriced += record["experiment"]["cost_usd"] is None


class DailyBudget:
    """Counts from the last midnight before it was made, so a night that crosses the next gets no second cap."""

    def __init__(self, base: Base, fleet: Fleet) -> None:
        self._base = base
        self._cap_usd = fleet.daily_cap_usd
        self._folders = {entry.folder for entry in fleet.projects}
        self._since = last_midnight()
        # By project and first record, which stay the same when `--fresh` moves a journal to the archive.
        self._tallies: dict[tuple[Path, bytes], _Tally] = {}
        self._lock = threading.Lock()

    def spent(self, store: Store | None = None) -> float:
        return round(sum(tally.dollars for tally in self._read(store)), 9)

    def unpriced(self, store: Store | None = None) -> int:
        """How many experiments have an unknown cost."""
        return sum(tally.unpriced for tally in self._read(store))

    def left(self) -> float:
        return float("inf") if self._cap_usd is None else max(0.0, self._cap_usd - self.spent())

    def external_limits(self, entry: Entry) -> ExternalLimits:
        return ExternalLimits(
            entry.time_limit_s,
            None if self._cap_usd is None else self.left,
            out_of_time=f"the fleet gives it {duration(entry.time_limit_s or 0)} a start; "
            "`autoimprove fleet start` goes on",
            out_of_money=f"the fleet's daily {dollars(self._cap_usd)} is spent; "
            "`autoimprove fleet start` goes on when there is more",
            stop_request=self._base.project_state(entry).stop_request,
        )

    def _read(self, only: Store | None) -> list[_Tally]:
        with self._lock:
            if not only:
                self._folders.update(self._other_folders())
            stores = [only] if only else [store for folder in self._folders for store in stores_in(folder)]
            for store in stores:
                for journal in (store.journal, *store.folder.glob(f"archive/*/{store.journal.name}")):
                    with suppress(OSError):
                        self._catch_up(store.folder, journal)
            return [
                tally for (folder, _), tally in self._tallies.items() if not only or only.folder == folder
            ]

    def _other_folders(self) -> Iterable[Path]:
        """Projects that joined later, or left the list after spending."""
        for project_state in self._base.project_states():
            if (noted := project_state.noted()) and (noted["at"] >= self._since or project_state.running):
                yield Path(noted["folder"])

    def _catch_up(self, folder: Path, journal: Path) -> None:
        if journal.stat().st_mtime < self._since:
            return
        since = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(self._since))
        with journal.open("rb") as lines:
            tally = self._tallies.setdefault((folder, lines.readline()), _Tally())
            lines.seek(tally.offset)
            for line in lines:
                if not line.endswith(b"\n"):
                    break
                tally.offset += len(line)
                tally.add(line, since)
