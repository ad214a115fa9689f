"""Running the check's commands in one checkout, and undoing what they write."""

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from autoimprove.execute import process
from autoimprove.execute.access import Role
from autoimprove.execute.checkout import Checkout
from autoimprove.execute.completed import Completed
from autoimprove.execute.meter import SharedCore, metered
from autoimprove.journal.setup import Setup
from autoimprove.measure import instructions
from autoimprove.measure.probes import findings_folder
from autoimprove.measure.runners import counting, without_routine
from autoimprove.measure.sample import Failure
from autoimprove.measure.seconds import Seconds
from autoimprove.measure.seeds import VARIABLE
from autoimprove.measure.tests import Tests
from autoimprove.spec.model import Check
from autoimprove.system.checkout_config import KeepNew
from autoimprove.text import some

# How often a command is run while autoimprove keeps being suspended.
MOST_TAKES = 4
# Each side of a pair on one core takes twice as long, and longer beside other work.
_SHARED_SLOWDOWN = 3
_NO_PLUGIN = "unrecognized arguments: --junitxml"

# By a command's name. Any other is a check.
_ROLES: dict[str, Role] = {"build": "build", "run": "sample", "holdout": "sample", "profile": "sample"}

# Sees a command's result while its files are still there.
Inspect = Callable[[Completed], None]


@dataclass(frozen=True)
class Commands:
    """A command that rewrites a tracked file raises Failure. Any other failure is in its result."""

    checkout: Checkout
    check: Check
    setup: Setup
    cancel: threading.Event
    seconds: Seconds
    # False while it is not yet known what the commands write. All of it then stays.
    undo: bool = True
    # Each result says how often the command opened these files.
    watch: Sequence[Path] = ()

    def build(self, seed: int) -> Completed | None:
        """None if there was nothing to do. Raises Failure."""
        if not self.check.build or self.checkout.built:
            return None
        with self.seconds.step("build"):
            argv = process.bash(self.check.build, pipefail=True)
            done = self.execute("build", argv, seed, keep_new=True)
        if not done.ok:
            raise Failure("test_failed", f"the build {done.failure}", done, seed)
        self.checkout.mark_built()
        return done

    def test(self, seed: int, only: Sequence[str] = (), *, probed: bool = False) -> tuple[Completed, Tests]:
        """`only` and `probed` are those of `counting`."""
        assert self.check.test
        self.build(seed)
        counted: list[Tests] = []
        with self.seconds.step("test"), counting(self.check.test, only, probed=probed) as count:

            def run(env: Mapping[str, str]) -> Completed:
                return self.execute(
                    "test",
                    process.bash(count.command, pipefail=True),
                    seed,
                    keep_new="usual",
                    env=env,
                    writable=[count.folder],
                    inspect=lambda done: counted.append(count.read(done, self.checkout.root)),
                )

            if _NO_PLUGIN in (done := run(count.env)).stderr:
                done = run({})
        shown = replace(done, stdout=without_routine(done.stdout), stderr=without_routine(done.stderr))
        return shown, counted[-1]

    def metered(
        self,
        name: str,
        seed: int,
        shared: SharedCore | None = None,
        *,
        look: bool = False,
        inspect: Inspect | None = None,
    ) -> Completed:
        """One execution of `run` or `holdout`. With `look`, the meter notes what it uses outside its checkout."""
        run = self._runner(name, seed, slowdown=_SHARED_SLOWDOWN if shared else 1)

        def start(argv: list[str], inherited: list[int]) -> Completed:
            return run(argv, pass_fds=inherited)

        argv, beyond = process.bash(getattr(self.check, name)), self.checkout.root if look else None
        return self._watched(name, lambda: metered(start, argv, shared, beyond), False, inspect)

    def count_instructions(self, name: str, seed: int) -> int:
        """In an execution of its own, since counting distorts the time and the memory. Raises Failure."""
        with findings_folder() as folder:
            argv = instructions.counting(process.bash(getattr(self.check, name)), folder)
            done = self.execute(name, argv, seed, writable=[folder], slowdown=instructions.SLOWDOWN)
            if not (done.ok and (counted := instructions.total(folder))):
                raise Failure("error", f"under {instructions.counter()}, {name} {done.failure}", done)
            return counted

    def execute(
        self,
        name: str,
        argv: Sequence[str],
        seed: int,
        *,
        keep_new: KeepNew = False,
        env: Mapping[str, str] | None = None,
        writable: Sequence[Path] = (),
        slowdown: float = 1,
        inspect: Inspect | None = None,
    ) -> Completed:
        """Run any command. What it writes is undone, but for new files under `keep_new`."""
        start = partial(self._runner(name, seed, env, slowdown), argv, writable=writable)
        for _ in range(MOST_TAKES):
            done = self._watched(name, start, keep_new, inspect)
            # What has passed has passed, however long it seemed to take.
            if done.ok or not done.suspended:
                break
        return done

    def _runner(
        self, name: str, seed: int, env: Mapping[str, str] | None = None, slowdown: float = 1
    ) -> Callable[..., Completed]:
        return partial(
            self.checkout.run,
            role=_ROLES.get(name, "check"),
            env={VARIABLE: str(seed), **(env or {})},
            cancel=self.cancel,
            watch=self.watch,
            timeout_s=self.check.timeout_s * slowdown,
        )

    def _watched(
        self, name: str, start: Callable[[], Completed], keep_new: KeepNew, inspect: Inspect | None
    ) -> Completed:
        checkout = self.checkout
        before = checkout.stamps(self.setup.watched)
        done = start()
        if inspect:
            inspect(done)
        if not self.undo:
            if keep_new:
                checkout.keep_outputs()
            return done
        changed = rewritten_since(before, checkout).union(checkout.sweep(keep_new=keep_new))
        if tampered := sorted(changed.difference(self.setup.config.rewritten)):
            if done.suspended:  # Another workspace may have written to a file that they share.
                return replace(done, exit_code=done.exit_code or 1)
            names = some([checkout.project.from_root(path) for path in tampered])
            raise Failure("rejected", f"tracked files were rewritten while {name} ran: {names}", done)
        return done


def rewritten_since(stamps: Mapping[str, int], checkout: Checkout) -> frozenset[str]:
    now = checkout.stamps(list(stamps))
    return frozenset(path for path in stamps if stamps[path] != now.get(path))
