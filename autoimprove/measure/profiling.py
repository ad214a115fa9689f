"""Taking a profile, in an execution of its own. Its failure is only a note."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from autoimprove.execute import process
from autoimprove.execute.checkout import Checkout
from autoimprove.execute.completed import Completed
from autoimprove.journal.profile import Profiled
from autoimprove.measure.checkout_pair import CheckoutPair, fresh_seed
from autoimprove.measure.hotspots import summarise
from autoimprove.measure.job import Context, Job
from autoimprove.measure.profilers import Profiler, profilers_for
from autoimprove.measure.sample import Failure
from autoimprove.text import clip, one_line, printable

_LONGEST_TEXT = 4000

# Runs a command line with more variables, a folder that it may write in, and so many times its usual time.
_Execute = Callable[[list[str], dict[str, str], Path, float], Completed]


@dataclass(frozen=True, kw_only=True)
class TakeProfile(Job[Profiled]):
    """With the user's own `profile` command, or else with the first of `profilers` that works."""

    profilers: Sequence[Profiler]
    # The files in scope.
    files: Sequence[str]

    def perform(self, checkouts: CheckoutPair, context: Context) -> Profiled:
        context.phase("profiling")
        check, seed = self.check, fresh_seed()

        def execute(argv: list[str], env: dict[str, str], folder: Path, slowdown: float) -> Completed:
            return checkouts.execute(
                "candidate", "run", argv, seed, role="sample", env=env, writable=[folder], slowdown=slowdown
            )

        with checkouts.seconds.step("profile"):
            untried = checkouts.prepare("candidate", seed)
            if check.profile in check.commands:
                return self._by_own_command(checkouts, seed)
            if self.setup.config.by_products or (untried and checkouts.needs_warm_up(0.0, untried=True)):
                checkouts.run("candidate", seed)  # Or the profile would be a compiler's.
            checkout = checkouts.checkout("candidate")
            return _profile(self.candidate, checkout, check.run or "", self.files, self.profilers, execute)

    def _by_own_command(self, checkouts: CheckoutPair, seed: int) -> Profiled:
        done = checkouts.execute(
            "candidate", "profile", process.bash(self.check.profile or ""), seed, role="sample"
        )
        if not done.ok:
            raise Failure("error", f"`profile` {done.failure}. {one_line(done.tail(300), 300)}")
        return Profiled(
            self.candidate, text=clip(printable(done.stdout.strip() or done.stderr), _LONGEST_TEXT)
        )

    def failed(self, failure: Failure) -> Profiled:
        return _no_profile(self.candidate, failure.reason)


def profile_command(checkout: Checkout, command: str, files: Sequence[str]) -> Profiled:
    """Of any command, in a loaded checkout. `files` count as the scope."""

    def execute(argv: list[str], env: dict[str, str], folder: Path, slowdown: float) -> Completed:
        return checkout.run(argv, env=env, writable=[folder], timeout_s=checkout.config.timeout_s * slowdown)

    return _profile(checkout.commit or "", checkout, command, files, profilers_for(files), execute)


def _profile(
    commit: str,
    checkout: Checkout,
    command: str,
    files: Sequence[str],
    profilers: Sequence[Profiler],
    execute: _Execute,
) -> Profiled:
    why = "it knows Python and Node, and native code with perf or valgrind"
    for profiler in profilers:
        with tempfile.TemporaryDirectory(prefix="autoimprove-") as name:
            folder = Path(name).resolve()
            done = execute(*profiler.command(command, folder, checkout), folder, profiler.slowdown)
            if done.ok and (costs := [each for each in profiler.costs(folder) if each.amount > 0]):
                return summarise(commit, costs, checkout.path, set(files), stacks=profiler.sees_stacks)
            why = why if done.ok else f"under the profiler, `run` {done.failure}"
    return _no_profile(commit, why)


def _no_profile(commit: str, why: str) -> Profiled:
    return Profiled(commit, text=f"No profile could be taken: {why}")
