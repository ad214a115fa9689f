"""Running a named loop, once or on a schedule."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from pathlib import Path

from autoimprove.clients.headless import Flags, Launch
from autoimprove.dialog import Dialog, Question
from autoimprove.errors import NotReady
from autoimprove.extras.loops import journals, schedule
from autoimprove.extras.loops.adapting import Adapter
from autoimprove.extras.loops.definition import Definition
from autoimprove.extras.loops.opening import ClosedLoop
from autoimprove.extras.loops.place import LoopGuide, LoopProject
from autoimprove.extras.loops.shipping import ShipChecker
from autoimprove.journal.live import Observer
from autoimprove.journal.state import RunState
from autoimprove.spec.goal import Stop
from autoimprove.system.files import remove
from autoimprove.text import count, duration
from autoimprove.wizard.ready import Wizard


class NamedLoop:
    def __init__(
        self,
        loop: Definition,
        folder: Path,
        dialog: Dialog,
        observing: Callable[[], AbstractContextManager[Observer]],
    ) -> None:
        project = LoopProject(folder, loop.name)
        self._spec = Adapter(project.folder).spec(loop)
        if journals.is_running(project.store):
            raise NotReady(
                f"{loop.name} is already running in this project.",
                "Wait for it, or end it with `autoimprove stop`.",
            )
        self._guide = LoopGuide(project, dialog, loop.path)
        self._observing = observing
        self.ship = ShipChecker(self._guide, loop.remote) if loop.remote else None

    def once(self, flags: Flags) -> RunState:
        return self._start(flags, self._spec.stop)[0]

    def on_schedule(self, flags: Flags, every_s: float, tell: Callable[[str], None]) -> RunState:
        """`tell` gets a line for each start."""
        schedule.require_cap(caps := self._spec.stop)
        guide, store = self._guide, journals.schedule_of(self._guide.project.store)
        # The user goes on working meanwhile.
        flags, quiet = replace(flags, allow_dirty=True), _WithoutSteps(guide.dialog)
        with store.lock():
            guide.dialog.say(
                f"Checking HEAD every {duration(every_s)} until a cap is reached. Ctrl-C ends it sooner."
            )
            while True:
                due = time.time() + every_s
                state, used = self._start(flags, caps)
                left = (
                    None
                    if state.stop_reason in ("provider_failed", "stopped")
                    else schedule.left_after(caps, used)
                )
                verdict = "passes" if state.stop_reason == "target" else "fails"
                place = f"on {state.branch}" if state.kept else f"at {state.base_commit[:7]}"
                rounds = f", {count(left.rounds, 'iteration')} left" if left and left.rounds else ""
                tell(f"{time.strftime('%H:%M:%S')} {verdict} {place}{rounds}")
                if not left or not schedule.wait_until(due, store.stop_request):
                    return state
                caps, flags, guide.dialog = left, replace(flags, fresh=False), quiet

    def _start(self, flags: Flags, caps: Stop) -> tuple[RunState, schedule.Used]:
        opening = partial(ClosedLoop, named=replace(self._spec, stop=caps), checker=self.ship)
        launch = Launch(Wizard(self._guide), flags, opening)
        with launch.ready() as run:
            state = run.state
            iterations, cost_usd, seconds = len(state.experiments), state.cost_usd or 0.0, state.duration_s
            try:
                if state.kept or state.stop_reason != "target":  # A pass with no edit needs no branch.
                    with self._observing() as observer:
                        launch.run(run, observer)
            finally:
                remove(self._guide.project.area)
        spent = (state.cost_usd or 0.0) - cost_usd
        return state, schedule.Used(len(state.experiments) - iterations, spent, state.duration_s - seconds)


class _WithoutSteps(Dialog):
    """Later starts would print the same ticks again."""

    def __init__(self, dialog: Dialog) -> None:
        self._dialog = dialog

    def ask(self, question: Question) -> str:
        return self._dialog.ask(question)

    def say(self, text: str) -> None:
        self._dialog.say(text)

    def warn(self, text: str) -> None:
        self._dialog.warn(text)

    def step(self, name: str, ok: bool, detail: str = "") -> None:
        if not ok:
            self._dialog.step(name, ok, detail)
