"""Running a named loop, once or on a schedule."""

import hashlib
import os
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from pathlib import Path

from autoimprove.clients.headless import Flags, Launch
from autoimprove.dialog import Dialog, Question
from autoimprove.errors import NotReady, UsageError
from autoimprove.extras.loops import journals
from autoimprove.extras.loops.adapting import Adapter
from autoimprove.extras.loops.definition import Definition
from autoimprove.extras.loops.opening import ClosedLoop
from autoimprove.extras.loops.shipping import ShipChecker
from autoimprove.journal.live import Observer
from autoimprove.journal.state import RunState
from autoimprove.spec.goal import Stop
from autoimprove.system.files import remove
from autoimprove.system.project import Project
from autoimprove.system.store import Store
from autoimprove.text import count, duration, slug
from autoimprove.wizard.guide import Guide
from autoimprove.wizard.ready import Wizard


class NamedLoop:
    def __init__(
        self,
        loop: Definition,
        folder: Path,
        dialog: Dialog,
        observing: Callable[[], AbstractContextManager[Observer]],
    ) -> None:
        project = _LoopProject(folder, loop.name)
        self._spec = Adapter(project.folder).spec(loop)
        if journals.is_running(project.store):
            raise NotReady(
                f"{loop.name} is already running in this project.",
                "Wait for it, or end it with `autoimprove stop`.",
            )
        self._guide = _LoopGuide(project, dialog, loop.path)
        self._observing = observing
        self.ship = ShipChecker(self._guide, loop.remote) if loop.remote else None

    def once(self, flags: Flags) -> RunState:
        return self._start(flags, self._spec.stop)[0]

    def on_schedule(self, flags: Flags, every_s: float, tell: Callable[[str], None]) -> RunState:
        """Start it again and again, under caps that hold for all the starts together. `tell` gets a line for each."""
        caps = self._spec.stop
        if caps.rounds is None and caps.cost_usd is None:
            raise UsageError(
                "--every needs a cap on iterations or cost.",
                "Pass --rounds N or --cost DOLLARS, or add `Max iterations:` or `Max cost:` to the loop.",
            )
        guide, store = self._guide, journals.schedule_of(self._guide.project.store)
        # The user goes on working meanwhile.
        flags, quiet = replace(flags, allow_dirty=True), _WithoutSteps(guide.dialog)
        with store.lock():
            guide.dialog.say(
                f"Checking HEAD every {duration(every_s)} until a cap is reached. Ctrl-C ends it sooner."
            )
            while True:
                due = time.time() + every_s
                state, left = self._start(flags, caps)
                verdict = "passes" if state.stop_reason == "target" else "fails"
                place = f"on {state.branch}" if state.kept else f"at {state.base_commit[:7]}"
                rounds = f", {count(left.rounds, 'iteration')} left" if left and left.rounds else ""
                tell(f"{time.strftime('%H:%M:%S')} {verdict} {place}{rounds}")
                if not left or not _wait_until(due, store.stop_request):
                    return state
                caps, flags, guide.dialog = left, replace(flags, fresh=False), quiet

    def _start(self, flags: Flags, caps: Stop) -> tuple[RunState, Stop | None]:
        """Also returns what the next start may use, or None if there is to be none."""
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
        # A start counts as an iteration at least.
        left = replace(
            caps,
            rounds=caps.rounds and caps.rounds - max(1, len(state.experiments) - iterations),
            cost_usd=caps.cost_usd and round(caps.cost_usd - ((state.cost_usd or 0.0) - cost_usd), 9),
            budget_s=caps.budget_s and caps.budget_s - (state.duration_s - seconds),
        )
        spent = any(cap is not None and cap <= 0 for cap in (left.rounds, left.cost_usd, left.budget_s))
        return state, None if spent or state.stop_reason in ("provider_failed", "stopped") else left


def _wait_until(due: float, stop_request: Path) -> bool:
    """False if asked to stop first. It goes by the wall clock, which runs on while the machine sleeps."""
    while not stop_request.exists():
        if (wait_s := due - time.time()) <= 0:
            return True
        time.sleep(min(wait_s, 0.25))
    return False


class _LoopProject(Project):
    """With a journal, lock, workspaces and confirmations of its own, apart from the project's run."""

    def __init__(self, folder: Path, name: str) -> None:
        super().__init__(folder)
        digest = hashlib.sha256(os.fsencode(name)).hexdigest()[:8]
        self.key = f"{self.key}-{digest}"
        self.area = self.work_home / "workspaces" / self.key
        label = name if slug(name) == name else f"{slug(name)}-{digest}"
        self.store = Store(self.folder, f"{journals.FOLDER}/{label}")


class _LoopGuide(Guide):
    def set_field(self, key: str, value: str | Sequence[str]) -> None:
        """A loop file may be shared between projects, so it is never edited for one."""
        raise NotReady(
            f"{self.spec_path} was left as it is.", f"Set `{key.title()}:` there, and run this again."
        )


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
