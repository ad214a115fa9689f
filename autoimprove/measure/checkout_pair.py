"""Two measuring checkouts, and the running of `test`, `run` and `holdout` in them."""

import random
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal, get_args

from autoimprove.execute import process
from autoimprove.execute.completed import Completed, Usage
from autoimprove.execute.meter import SharedCore, metered
from autoimprove.journal.setup import Setup
from autoimprove.measure import artifacts, instructions
from autoimprove.measure.reading import SampleReader
from autoimprove.measure.sample import Failure, Sample
from autoimprove.spec.model import LINES_CHANGED, METERS, Check
from autoimprove.stats import scale
from autoimprove.stats.evidence import Side
from autoimprove.stats.scale import SLOW_S
from autoimprove.system.checkout import Checkout, Role, SetupFailed
from autoimprove.system.checkout_config import KeepNew
from autoimprove.system.checkout_removal import temporary_name
from autoimprove.system.in_place import InPlace
from autoimprove.system.project import Project
from autoimprove.text import some

# Readiness and the first evaluation share their checkouts, so that `setup:` need not run again.
FIRST_PAIR = "m001"
MOST_TAKES = 4
# Each side of a pair on one core takes twice as long, and longer beside other work.
_SHARED_SLOWDOWN = 3

# The baseline has a checkout of its own, for `same`.
Place = Literal["best", "candidate", "baseline"]


def fresh_seed() -> int:
    return scale.fresh_seed(random.SystemRandom())


class CheckoutPair:
    """With `holdout`, they have the holdout files and run that command in place of `run`."""

    def __init__(
        self, project: Project, check: Check, setup: Setup, name: str, *, holdout: bool = False
    ) -> None:
        self.project = project
        self.name = name
        self.check = check
        self.setup = setup
        self.cancel = threading.Event()
        self.holdout = holdout
        self.score_format = setup.holdout if holdout else setup.score
        self.reader = SampleReader(check, setup, holdout=holdout)
        # In place, both sides take turns in the user's own files.
        self.in_place = setup.config.in_place
        # While this is set, what commands leave behind is not undone.
        self.learning = False
        self.touched: set[str] = set()
        self.last: Completed | None = None
        self._slots: list[Checkout | InPlace]
        if self.in_place:
            self._slots = [InPlace(project, setup.config, setup.base_commit)] * 3
        else:
            self._slots = [Checkout(project, setup.config, name + slot, reveal=holdout) for slot in "abc"]
        self._commits: dict[Place, str] = {}
        self._loaded: set[Place] = set()
        # What a sample of each tree used with the machine to itself.
        self.solo: dict[str, Usage] = {}

    def stage(self, best: str, candidate: str) -> None:
        """Name the two sides. Each is checked out when it is first needed."""
        last_candidate, tree_of = self._slots[1].commit, self.project.repo.tree_of
        if last_candidate and best != self._slots[0].commit and tree_of(last_candidate) == tree_of(best):
            self._slots[:2] = self._slots[1::-1]  # It won, so its checkout is already built and tested.
        self._commits = {"best": best, "candidate": candidate, "baseline": self.setup.base_commit}
        self._loaded = set()

    def checkout(self, side: Place) -> Checkout | InPlace:
        slot = self._slots[get_args(Place).index(side)]
        if side not in self._loaded or slot.commit != self._commits[side]:
            try:
                slot.load(self._commits[side], self.cancel)
            except SetupFailed as error:
                raise Failure("error", f"setup {error.completed.failure}", error.completed) from None
            self._loaded.add(side)
        return slot

    def test(self, side: Place, seed: int) -> None:
        """Raises Failure unless the commit builds and its tests pass."""
        self.build(side, seed)
        if self.check.test:
            done = self.execute(
                side, "test", process.bash(self.check.test, pipefail=True), seed, keep_new="usual"
            )
            if not done.ok:
                raise Failure("test_failed", f"the tests {done.failure}", done)
        self.checkout(side).mark_tested()

    def prepare(self, side: Place, seed: int) -> bool:
        """Whether it had to be tested. `test` may build what other commands need, so every side gets it."""
        if untested := not self.checkout(side).tested:
            self.test(side, seed)
        self.build(side, seed)
        return untested

    def run(self, side: Side, seed: int, *, look: bool = False) -> Sample:
        """One sample, alone. With `look`, the meter notes what it uses outside its checkout."""
        for _ in range(MOST_TAKES):
            if not (done := self.run_metered(side, seed, look=look)).suspended:
                break
        return self.read(side, seed, done)

    def run_metered(
        self, side: Side, seed: int, shared: SharedCore | None = None, *, look: bool = False
    ) -> Completed:
        self.build(side, seed)
        checkout = self.checkout(side)
        timeout_s = self.check.timeout_s * (_SHARED_SLOWDOWN if shared else 1)

        def start(argv: list[str], inherited: list[int]) -> Completed:
            return checkout.run(
                argv,
                role="sample",
                env=_seeded(seed),
                cancel=self.cancel,
                timeout_s=timeout_s,
                pass_fds=inherited,
            )

        def take() -> Completed:
            done = metered(start, self._sample_command, shared, checkout.root if look else None)
            if done.ok and self.check.artifacts and side == "candidate" and not self.holdout:
                artifacts.set_aside(self.project, self.check, checkout.root, self._commits[side])
            return done

        return self._watched(checkout, self._sample_name, take, keep_new=False)

    def read(self, side: Side, seed: int, done: Completed) -> Sample:
        counts: dict[str, float] = {}
        if done.ok and LINES_CHANGED in self.check.extractors:
            counts[LINES_CHANGED] = self.lines_changed(side)
        if done.ok and "instructions" in self.check.extractors:
            counts["instructions"] = self._count_instructions(side, seed)
        return self.reader.read(done, counts)

    def lines_changed(self, side: Side) -> int:
        return self.project.repo.lines_changed(self.setup.base_commit, self._commits[side])

    def commit(self, side: Place) -> str:
        return self._commits[side]

    def needs_warm_up(self, run_s: float) -> bool:
        """Whether a meter may have measured a build, as on the first `make && ./bench` after an edit."""
        check = self.check
        # Instructions are counted in a second execution.
        clocked = any(each in METERS and each != "instructions" for each in check.extractors)
        return clocked and check.runs != 1 and (run_s < SLOW_S or bool(self.setup.config.by_products))

    def release(self) -> None:
        """Give back whatever was borrowed from the user's checkout."""
        self._slots[0].release()

    def delete(self) -> None:
        for slot in self._slots:
            slot.delete()

    def execute(
        self,
        side: Place,
        name: str,
        argv: Sequence[str],
        seed: int,
        *,
        keep_new: KeepNew = False,
        role: Role = "check",
        env: Mapping[str, str] | None = None,
        writable: Sequence[Path] = (),
        slowdown: float = 1,
    ) -> Completed:
        """Run any command of the check. What it writes is undone, but for new files under `keep_new`."""
        for _ in range(MOST_TAKES):
            checkout = self.checkout(side)
            start = partial(
                checkout.run,
                argv,
                role=role,
                env={**_seeded(seed), **(env or {})},
                cancel=self.cancel,
                writable=writable,
                timeout_s=self.check.timeout_s * slowdown,
            )
            done = self._watched(checkout, name, start, keep_new=keep_new)
            # What has passed has passed, however long it seemed to take.
            if done.ok or not done.suspended:
                break
        return done

    @property
    def _sample_name(self) -> str:
        return "holdout" if self.holdout else "run"

    @property
    def _sample_command(self) -> list[str]:
        return process.bash(getattr(self.check, self._sample_name))

    def build(self, side: Place, seed: int) -> None:
        if self.check.build and not self.checkout(side).built:
            done = self.execute(
                side,
                "build",
                process.bash(self.check.build, pipefail=True),
                seed,
                keep_new=True,
                role="build",
            )
            if not done.ok:
                raise Failure("test_failed", f"the build {done.failure}", done)
            self.checkout(side).mark_built()

    def _count_instructions(self, side: Side, seed: int) -> int:
        """In an execution of its own, since counting distorts the time and the memory."""
        self.prepare(side, seed)
        with tempfile.TemporaryDirectory(prefix="autoimprove-") as name:
            argv, folder = instructions.counting(self._sample_command, Path(name)), Path(name)
            done = self.execute(
                side,
                self._sample_name,
                argv,
                seed,
                role="sample",
                writable=[folder],
                slowdown=instructions.SLOWDOWN,
            )
            if not (done.ok and (counted := instructions.total(folder))):
                raise Failure(
                    "error", f"under {instructions.counter()}, {self._sample_name} {done.failure}", done
                )
            return counted

    def _watched(
        self, checkout: Checkout | InPlace, name: str, start: Callable[[], Completed], *, keep_new: KeepNew
    ) -> Completed:
        before = checkout.stamps(self.setup.watched)
        self.last = done = start()
        after = checkout.stamps(self.setup.watched)
        changed = {path for path in before if before[path] != after.get(path)}
        if self.learning:
            self.touched |= changed
            if keep_new and isinstance(checkout, Checkout):
                checkout.keep_outputs(checkout.survey()[1])
            return done
        changed.update(checkout.sweep(keep_new=keep_new))
        if tampered := sorted(changed.difference(self.setup.config.rewritten)):
            names = some([self.project.from_root(path) for path in tampered])
            raise Failure("rejected", f"tracked files were rewritten while {name} ran: {names}", done)
        return done


def _seeded(seed: int) -> dict[str, str]:
    return {"AUTOIMPROVE_SEED": str(seed)}


@contextmanager
def clean_checkouts(
    project: Project, check: Check, setup: Setup, *, holdout: bool = False
) -> Iterator[CheckoutPair]:
    """Checkouts that nothing has run in, deleted afterwards."""
    unshared = replace(setup, config=replace(setup.config, large=()))
    checkouts = CheckoutPair(project, check, unshared, temporary_name(), holdout=holdout)
    try:
        yield checkouts
    finally:
        checkouts.delete()
