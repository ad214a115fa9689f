"""One project of the fleet: made ready in the foreground, then run in a process of its own."""

import errno
import os
import traceback
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from autoimprove.clients.headless import Flags, Launch
from autoimprove.dialog import Dialog
from autoimprove.errors import AutoimproveError
from autoimprove.extras.fleet.admission import require_free
from autoimprove.extras.fleet.base import Base
from autoimprove.extras.fleet.config import Entry, Fleet
from autoimprove.extras.fleet.proposal import offer_spec
from autoimprove.extras.fleet.spending import DailyBudget
from autoimprove.extras.loops.opening import opening_for
from autoimprove.journal.live import Observer
from autoimprove.journal.state import RunState
from autoimprove.text import one_line
from autoimprove.wizard.guide import make_guide
from autoimprove.wizard.ready import Wizard


def make_ready(base: Base, fleet: Fleet, entry: Entry, dialog: Dialog, *, allow_dirty: bool) -> bool:
    """Go through readiness while a person is there. Returns whether the run has anything left to do."""
    with _failure_noted(base, fleet, entry):
        require_free(fleet, entry)
        guide = make_guide(dialog, Path(entry.goal), entry.folder)
        if not os.path.lexists(guide.spec_path):
            offer_spec(guide, entry)
        flags = Flags(allow_dirty=allow_dirty, limits=DailyBudget(base, fleet).external_limits(entry))
        launch = Launch(Wizard(guide), flags, opening_for)
        with launch.ready():
            base.project_state(entry).note(entry)
            return not launch.over


def work(
    base: Base,
    fleet: Fleet,
    entry: Entry,
    dialog: Dialog,
    observing: Callable[[], AbstractContextManager[Observer]],
) -> RunState:
    """The background process. `dialog` must never ask, so that what is not confirmed is not run."""
    project_state = base.project_state(entry)
    project_state.note(entry, pid=os.getpid())
    base.tell(entry.name, "Started.")
    try:
        with _failure_noted(base, fleet, entry):
            require_free(fleet, entry)
            flags = Flags(limits=DailyBudget(base, fleet).external_limits(entry))
            launch = Launch(Wizard(make_guide(dialog, Path(entry.goal), entry.folder)), flags, opening_for)
            with launch.ready() as run, observing() as observer:
                launch.run(run, observer)
    except KeyboardInterrupt:
        base.tell(entry.name, "Interrupted.")
        raise
    failed = run.state.stop_reason == "provider_failed"
    project_state.note(
        entry, error=_explained(AutoimproveError(run.state.stop_detail), fleet) if failed else None
    )
    return run.state


@contextmanager
def _failure_noted(base: Base, fleet: Fleet, entry: Entry) -> Iterator[None]:
    """Whatever goes wrong in one project is recorded, and leaves as an AutoimproveError."""
    try:
        yield
    except Exception as cause:
        error = _explained(cause, fleet)
        with suppress(OSError):
            base.project_state(entry).note(entry, error=error)
            base.tell(entry.name, f"Failed: {one_line(error.message, 300)}")
        raise error from None


def _explained(cause: Exception, fleet: Fleet) -> AutoimproveError:
    if isinstance(cause, OSError):
        remedy = (
            "Free some disk space." if cause.errno == errno.ENOSPC else "Check that path and its permissions."
        )
        return AutoimproveError(str(cause), remedy)
    if not isinstance(cause, AutoimproveError):
        traceback.print_exception(cause)
        return AutoimproveError(
            f"autoimprove crashed: {cause!r}", "Please report this. The run can be resumed."
        )
    if fleet.daily_cap_usd is not None and "`cost" in str(cause):
        cause.remedy = f"{cause.remedy} In the fleet, `api_budget_usd` counts as `cost`.".strip()
    return cause
