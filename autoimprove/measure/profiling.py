"""Taking a profile, in an execution of its own. Its failure is only a note."""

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
from autoimprove.measure.probes import findings_folder
from autoimprove.measure.profilers import profilers_for
from autoimprove.measure.sample import Failure
from autoimprove.text import clip, one_line, printable

_LONGEST_TEXT = 4000

# Runs a command line with a folder that it may write in, and so many times its usual time.
_Execute = Callable[[list[str], Path, float], Completed]


@dataclass(frozen=True, kw_only=True)
class TakeProfile(Job[Profiled]):
    """With the user's own `profile` command, or else with the first profiler that works."""

    # The files in scope.
    files: Sequence[str]

    def perform(self, checkouts: CheckoutPair, context: Context) -> Profiled:
        context.phase("profiling")
        check, seed = self.check, fresh_seed()
        with checkouts.seconds.step("profile"):
            untried = checkouts.prepare("candidate", seed)
            commands = checkouts.commands("candidate")
            if check.profile in check.commands:
                return self._of_own_command(
                    commands.execute("profile", process.bash(check.profile or ""), seed)
                )
            if self.setup.config.by_products or (untried and checkouts.needs_warm_up(0.0, untried=True)):
                checkouts.run("candidate", seed)  # Or the profile would be a compiler's.

            def execute(argv: list[str], folder: Path, slowdown: float) -> Completed:
                return commands.execute("run", argv, seed, writable=[folder], slowdown=slowdown)

            return _profile(commands.checkout, check.run or "", self.files, execute)

    def _of_own_command(self, done: Completed) -> Profiled:
        if not done.ok:
            return _no_profile(self.candidate, f"`profile` {done.failure}. {one_line(done.tail(300), 300)}")
        return Profiled(
            self.candidate, text=clip(printable(done.stdout.strip() or done.stderr), _LONGEST_TEXT)
        )

    def failed(self, failure: Failure) -> Profiled:
        return _no_profile(self.candidate, failure.reason)


def profile_command(checkout: Checkout, command: str, files: Sequence[str]) -> Profiled:
    """Of any command, in a loaded checkout. `files` count as the scope."""

    def execute(argv: list[str], folder: Path, slowdown: float) -> Completed:
        return checkout.run(argv, writable=[folder], timeout_s=checkout.config.timeout_s * slowdown)

    return _profile(checkout, command, files, execute)


def _profile(checkout: Checkout, command: str, files: Sequence[str], execute: _Execute) -> Profiled:
    commit, why = checkout.commit or "", "it knows Python and Node, and native code with perf or valgrind"
    for profiler in profilers_for(files):
        with findings_folder() as folder:
            done = execute(profiler.argv(command, folder), folder, profiler.slowdown)
            if done.ok and (costs := [each for each in profiler.costs(folder) if each.amount > 0]):
                return summarise(commit, costs, checkout.path, set(files), stacks=profiler.sees_stacks)
            why = why if done.ok else f"under the profiler, `run` {done.failure}"
    return _no_profile(commit, why)


def _no_profile(commit: str, why: str) -> Profiled:
    return Profiled(commit, text=f"No profile could be taken: {why}")
