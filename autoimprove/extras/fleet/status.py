"""Where each project stands."""

from dataclasses import dataclass
from typing import Any, Literal

from autoimprove.errors import AutoimproveError
from autoimprove.extras.fleet.base import Base
from autoimprove.extras.fleet.config import Entry, Fleet
from autoimprove.extras.fleet.spending import DailyBudget
from autoimprove.journal.file import load_state
from autoimprove.journal.state import RunState
from autoimprove.objectives.choose import summary_json


@dataclass(frozen=True)
class ProjectStatus:
    entry: Entry
    state: Literal["running", "finished", "interrupted", "failed", "not_started"]
    run: RunState | None
    spent_today_usd: float
    unpriced_today: int
    log: str
    pid: int | None = None
    error: str | None = None
    remedy: str | None = None

    def to_json(self) -> dict[str, Any]:
        return {
            "name": self.entry.name,
            "path": str(self.entry.folder),
            "goal": self.entry.goal,
            "time_limit_s": self.entry.time_limit_s,
            "state": self.state,
            "pid": self.pid,
            "error": self.error,
            "remedy": self.remedy,
            "spent_today_usd": self.spent_today_usd,
            "unpriced_today": self.unpriced_today,
            "log": self.log,
            "run": summary_json(self.run) if self.run else None,
        }


@dataclass(frozen=True)
class Overview:
    fleet: Fleet
    projects: tuple[ProjectStatus, ...]
    spent_today_usd: float
    unpriced_today: int


def overview(base: Base, fleet: Fleet) -> Overview:
    daily_budget = DailyBudget(base, fleet)
    projects = tuple(_standing(base, daily_budget, entry) for entry in fleet.projects)
    return Overview(fleet, projects, daily_budget.spent(), daily_budget.unpriced())


def _standing(base: Base, daily_budget: DailyBudget, entry: Entry) -> ProjectStatus:
    project_state = base.project_state(entry)
    running, noted = project_state.running, project_state.noted()
    try:
        run = load_state(entry.store)
    except AutoimproveError as error:
        run, noted = None, {"error": error.message, "remedy": error.remedy}
    except OSError as error:
        run, noted = None, {"error": f"{error.strerror}: {error.filename}", "remedy": "Check that path."}
    spent, unpriced = daily_budget.spent(entry.store), daily_budget.unpriced(entry.store)
    facts = (run, spent, unpriced, str(project_state.output))
    if running:
        return ProjectStatus(entry, "running", *facts, pid=noted.get("pid"))
    if "error" in noted:
        return ProjectStatus(entry, "failed", *facts, error=noted["error"], remedy=noted["remedy"])
    return ProjectStatus(entry, run.state if run else "not_started", *facts)
