"""What every view of a run reads: its state, its one Summary, and how the user's branch stands."""

import re
import shlex
from pathlib import Path

from msgspec import Struct

from autoimprove.journal.goals import goals_in
from autoimprove.journal.state import RunState
from autoimprove.objectives.choose import objective_of
from autoimprove.objectives.objective import Objective
from autoimprove.objectives.summary import Summary
from autoimprove.structs import replaceable
from autoimprove.ui.arrival import Arrival, find_arrival

_TAKES_A_NAME = re.compile(r"\bautoimprove (apply|finalize|log|pr|report|show|stop|verify|watch)\b")


@replaceable
class View(Struct, frozen=True):
    state: RunState
    objective: Objective
    summary: Summary
    arrival: Arrival
    # What `--name` has to say for a command to reach this run. Empty where the folder has no other.
    goal_name: str = ""

    @classmethod
    def of(cls, state: RunState, folder: Path | None = None, *, ask_git: bool = True) -> "View":
        """With the project's `folder`, it also knows the user's branch and the other goals there."""
        objective = objective_of(state)
        summary = objective.summary(state)
        arrival = find_arrival(folder, state, summary) if folder and ask_git else Arrival()
        return cls(state, objective, summary, arrival, _goal_name(folder, state) if folder else "")

    def addressed(self, text: str) -> str:
        """The text, with each command in it aimed at this run."""
        flag = f" --name {shlex.quote(self.goal_name)}" if self.goal_name else ""
        return _TAKES_A_NAME.sub(lambda found: found[0] + flag, text)


def _goal_name(folder: Path, state: RunState) -> str:
    goals = goals_in(folder)
    if len(goals) < 2 or not state.setup:
        return ""
    is_unique = [each.name for each in goals].count(state.name) == 1
    return state.name if is_unique else state.setup.spec_path
