"""The checkouts of the best, a candidate and the baseline, and the taking of samples in them."""

import random
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import get_args

from autoimprove.execute.checkout import Checkout, SetupFailed
from autoimprove.execute.checkouts import measuring_checkouts
from autoimprove.execute.completed import Completed, Usage
from autoimprove.execute.meter import SharedCore
from autoimprove.journal.setup import ScoreFormat, Setup
from autoimprove.measure import artifacts
from autoimprove.measure.commands import MOST_TAKES, Commands
from autoimprove.measure.guards import breaches
from autoimprove.measure.reading import SampleReader
from autoimprove.measure.results import Results
from autoimprove.measure.sample import Failure, Sample
from autoimprove.measure.seconds import Seconds
from autoimprove.measure.testing import Place, Tester, require_pass
from autoimprove.spec.conversion import is_speed
from autoimprove.spec.model import LINES_CHANGED, METERS, Check
from autoimprove.spec.reading import Reading
from autoimprove.stats import scale
from autoimprove.stats.evidence import Side
from autoimprove.stats.scale import SLOW_S
from autoimprove.system.checkout_removal import temporary_name
from autoimprove.system.project import Project

# Readiness and the first evaluation share their checkouts, so that `setup:` need not run again.
FIRST_PAIR = "m001"


def fresh_seed() -> int:
    return scale.fresh_seed(random.SystemRandom())


class CheckoutPair:
    """With `holdout`, they have the holdout files and run that command in place of `run`."""

    def __init__(
        self,
        project: Project,
        check: Check,
        setup: Setup,
        name: str,
        *,
        holdout: bool = False,
        keeps_artifacts: bool = True,
    ) -> None:
        self.project = project
        self.name = name
        self.check = check
        self.setup = setup
        self.cancel = threading.Event()
        self.seconds = Seconds()
        self.holdout = holdout
        self.sample_name = "holdout" if holdout else "run"
        self.reader = SampleReader(check, setup, holdout=holdout)
        self.results = Results(project, check, setup)
        self.tester = Tester(self.commands, self.tree, self.results)
        # What a sample of each tree used with the machine to itself.
        self.solo: dict[str, Usage] = {}
        # Until the next `stage`, each sample says how often it opened the files at or under these paths.
        self.watch: Sequence[str] = ()
        self._keeps_artifacts = keeps_artifacts and bool(check.artifacts)
        self._slots = measuring_checkouts(project, setup.config, name, setup.base_commit, reveal=holdout)
        self._commits: dict[Place, str] = {}
        self._loaded: set[Place] = set()

    @property
    def shared(self) -> bool:
        """Whether all sides take turns in one set of files, which others may change too."""
        return self._slots[0].shared

    @property
    def score_format(self) -> ScoreFormat:
        return self.setup.holdout if self.holdout else self.setup.score

    @property
    def test_s(self) -> float:
        """How long the unchanged code's tests took, or 0 if that is not known."""
        known = self.tester.baseline
        return known.seconds if known else 0.0

    def stage(self, best: str, candidate: str) -> None:
        """Name the two sides. Each is checked out when it is first needed."""
        last, tree_of = self._slots[1].commit, self.project.repo.tree_of
        if last and best != self._slots[0].commit and tree_of(last) == tree_of(best):
            self._slots[:2] = self._slots[1::-1]  # It won, so its checkout is already built and tested.
        self._commits = {"best": best, "candidate": candidate, "baseline": self.setup.base_commit}
        self._loaded, self.watch = set(), ()

    @contextmanager
    def against_baseline(self) -> Iterator[None]:
        """Meanwhile, the side called the best is the baseline."""
        slots, commits = self._slots, self._commits
        self._slots, self._commits = [slots[2], *slots[1:]], {**commits, "best": commits["baseline"]}
        self._loaded.discard("best")
        try:
            yield
        finally:
            self._slots, self._commits = slots, commits
            self._loaded.discard("best")

    def commit(self, side: Place) -> str:
        return self._commits[side]

    def tree(self, side: Place) -> str:
        return self.project.repo.tree_of(self._commits[side])

    def is_baseline(self, side: Place) -> bool:
        return self.tree(side) == self.tree("baseline")

    def checkout(self, side: Place) -> Checkout:
        slot = self._slots[get_args(Place).index(side)]
        if side not in self._loaded or slot.commit != self._commits[side]:
            try:
                with self.seconds.step("build"):
                    slot.load(self._commits[side], self.cancel)
            except SetupFailed as error:
                raise Failure("error", f"setup {error.completed.failure}", error.completed) from None
            self._loaded.add(side)
        return slot

    def commands(self, side: Place) -> Commands:
        return Commands(self.checkout(side), self.check, self.setup, self.cancel, self.seconds)

    def build(self, side: Place, seed: int) -> None:
        self.commands(side).build(seed)

    def test(self, side: Place, seed: int, *, afresh: bool = False) -> None:
        """Raises Failure unless the commit builds, and passes as many tests as the baseline does.

        A tree that has passed under these rules is not tested again, unless `afresh`.
        """
        self.build(side, seed)
        if not self.check.test:
            self.checkout(side).mark_tested()
        elif afresh or self.shared or not self.tester.has_passed(side):
            self._run_tests(side, seed)

    def prepare(self, side: Place, seed: int) -> bool:
        """Make a side ready to run, and say whether that is new to its checkout."""
        self.build(side, seed)
        if cold := not self.checkout(side).tested:
            if self.check.test and self.setup.test_builds:
                self._run_tests(side, seed)
            self.checkout(side).mark_tested()
        return cold

    def _run_tests(self, side: Place, seed: int) -> None:
        if self.holdout:  # Its files may hold other tests, so the result is no tree's own.
            require_pass(*self.commands(side).test(seed), seed)
        else:
            self.tester.test(side, seed)
        self.checkout(side).mark_tested()

    def run(self, side: Side, seed: int, *, look: bool = False) -> Sample:
        """One sample, alone. With `look`, the meter notes what it uses outside its checkout."""
        with self.seconds.step("samples"):
            for _ in range(MOST_TAKES):
                if not (done := self.run_metered(side, seed, look=look)).suspended:
                    break
        return self.read(side, seed, done)

    def run_metered(
        self, side: Side, seed: int, shared: SharedCore | None = None, *, look: bool = False
    ) -> Completed:
        commands = self.commands(side)

        def set_aside(done: Completed) -> None:
            if done.ok and self._keeps_artifacts and side == "candidate":
                artifacts.set_aside(self.project, self.check, commands.checkout.root, self._commits[side])

        commands.build(seed)
        watching = replace(commands, watch=[commands.checkout.root / path for path in self.watch])
        return watching.metered(self.sample_name, seed, shared, look=look, inspect=set_aside)

    def read(self, side: Side, seed: int, done: Completed, commands: Commands | None = None) -> Sample:
        """`commands` are those that counting the instructions should go through, if not the usual."""
        counts: dict[str, float] = {}
        if done.ok and LINES_CHANGED in self.check.extractors:
            counts[LINES_CHANGED] = self._lines_changed(side)
        if done.ok and "instructions" in self.check.extractors:
            with self.seconds.step("samples"):
                counter = commands or self.commands(side)
                counts["instructions"] = counter.count_instructions(self.sample_name, seed)
        root = self._slots[get_args(Place).index(side)].root
        sample = self.reader.read(done, seed, root, counts)
        if self.watch and done.opened is not None:
            return replace(
                sample, opened={path.relative_to(root).as_posix(): n for path, n in done.opened.items()}
            )
        return sample

    def require_size(self) -> None:
        """Raises Failure. The guards on `lines-changed` need nothing to be run, so they can come first."""
        sizes = [guard for guard in self.check.guards if guard.extractor == LINES_CHANGED]
        if sizes and not self.holdout:
            size = Reading(self._lines_changed("candidate"), 1)
            if broken := breaches(sizes, self.setup, [{guard.text: size for guard in sizes}]):
                raise Failure("guard_failed", "; ".join(broken))

    def _lines_changed(self, side: Side) -> int:
        return self.project.repo.lines_changed(self.setup.base_commit, self._commits[side])

    def needs_warm_up(self, run_s: float, *, untried: bool = False) -> bool:
        """Whether a meter may have measured a build, as on the first `make && ./bench` after an edit.

        Where not even the tests have tried the code, a printed time may include compiling it too.
        """
        check = self.check
        # Instructions are counted in a second execution.
        clocked = any(each in METERS and each != "instructions" for each in check.extractors)
        clocked |= untried and is_speed(self.score_format.unit or "")
        return clocked and check.runs != 1 and (run_s < SLOW_S or bool(self.setup.config.by_products))

    def release(self) -> None:
        """Give back whatever was borrowed from the user's checkout."""
        self._slots[0].release()

    def delete(self) -> None:
        for slot in self._slots:
            slot.delete()


@contextmanager
def clean_checkouts(
    project: Project, check: Check, setup: Setup, *, holdout: bool = False
) -> Iterator[CheckoutPair]:
    """Checkouts that nothing has run in, deleted afterwards. No commit wins here, so no artifact is set aside."""
    unshared = replace(setup, config=replace(setup.config, large=()))
    checkouts = CheckoutPair(
        project, check, unshared, temporary_name(), holdout=holdout, keeps_artifacts=False
    )
    try:
        yield checkouts
    finally:
        checkouts.delete()
