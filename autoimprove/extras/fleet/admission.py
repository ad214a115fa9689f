"""Which projects may be started, by a person or by an agent's start hook."""

import os
from contextlib import suppress

from autoimprove.engine.stopping import is_over
from autoimprove.errors import AutoimproveError, NotReady, UsageError
from autoimprove.execute import reaper
from autoimprove.extras.fleet import processes, tmux
from autoimprove.extras.fleet.base import Base
from autoimprove.extras.fleet.config import Entry, Fleet, load_fleet
from autoimprove.extras.fleet.spending import DailyBudget
from autoimprove.journal.file import load_state
from autoimprove.readiness.consent import is_confirmed
from autoimprove.spec.parser import load_spec
from autoimprove.system.project import Project
from autoimprove.text import dollars, some


def launched_by_autoimprove() -> bool:
    return reaper.TAG in os.environ


def require_free(fleet: Fleet, entry: Entry) -> None:
    if not entry.folder.is_dir():
        raise UsageError(
            f"{fleet.file}:{entry.line}: there is no folder {entry.folder}.",
            "Correct `path`. A relative one starts from that file's folder.",
        )
    state = load_state(entry.store)
    if state and state.stepping:
        raise NotReady(
            "An agent in a chat is working on it.", f"End that with `autoimprove stop` in {entry.folder}."
        )


def autostart(base: Base) -> str | None:
    """Start what is confirmed and unfinished, at most once a day. Returns a note if there is news."""
    if launched_by_autoimprove() or not base.autostart.exists():
        return None
    with suppress(NotReady), base.starting():  # Another hook, or a person, got there first.
        if base.autostart_rests or base.running:
            return None
        fleet = load_fleet(base.autostart_file())
        base.set_autostart(fleet)
        left = DailyBudget(base, fleet).left()
        if not fleet.autostart or not left:
            return None
        if not (ready := [entry for entry in fleet.projects if _needs_nobody(fleet, entry)]):
            return None
        base.rest_autostart()
        base.save_roster(fleet)
        started = [entry.name for entry in ready if processes.spawn(base, entry)]
        with suppress(AutoimproveError):
            tmux.open_session(fleet)
        money = "" if fleet.daily_cap_usd is None else f", with {dollars(left)} of today's budget left"
        return (
            f"The autoimprove fleet has started in the background on {some(started)}{money}. "
            "`autoimprove fleet status` shows it, and `autoimprove fleet stop` ends it."
        )
    return None


def _needs_nobody(fleet: Fleet, entry: Entry) -> bool:
    try:
        require_free(fleet, entry)
        project, spec = Project.of(entry.store), load_spec(entry.folder / entry.goal)
        state = load_state(project.store)
    except (AutoimproveError, OSError):
        return False
    if project.store.is_locked() or not is_confirmed(project, spec):
        return False
    if state is None:
        return True
    # With no stop rule in improve.md, the run's own record holds the default that applied.
    rules = state.stop_rules if spec.stop.unbounded else spec.stop
    return not is_over(state, rules)
