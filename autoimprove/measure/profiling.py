"""Where a commit spends its time. A profile is taken in an execution of its own, and its failure is only a note."""

import os
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from autoimprove.execute import process
from autoimprove.journal.records import Hotspot, Profiled
from autoimprove.measure.checkout_pair import CheckoutPair, fresh_seed
from autoimprove.measure.job import Context, Job
from autoimprove.measure.profilers import Cost, Profiler
from autoimprove.measure.sample import Failure
from autoimprove.text import clip, one_line, printable

_FUNCTIONS, _LINES, _SMALLEST_SHARE = 10, 8, 0.01
_LONGEST_TEXT = 4000


@dataclass(frozen=True, kw_only=True)
class TakeProfile(Job[Profiled]):
    """With the user's own `profile` command, or else with the first of `profilers` that works."""

    profilers: Sequence[Profiler]
    # The files in scope.
    files: Sequence[str]

    def perform(self, checkouts: CheckoutPair, context: Context) -> Profiled:
        context.phase("profiling")
        check, seed = self.check, fresh_seed()
        checkouts.prepare("candidate", seed)
        if check.profile in check.commands:
            done = checkouts.execute(
                "candidate", "profile", process.bash(check.profile or ""), seed, role="sample"
            )
            if not done.ok:
                raise Failure("error", f"`profile` {done.failure}. {one_line(done.tail(300), 300)}")
            return Profiled(
                self.candidate, text=clip(printable(done.stdout.strip() or done.stderr), _LONGEST_TEXT)
            )
        if self.setup.config.by_products:
            checkouts.run("candidate", seed)  # Or the profile would be a compiler's.
        checkout, why = (
            checkouts.checkout("candidate"),
            "it knows Python and Node, and native code with perf or valgrind",
        )
        for profiler in self.profilers:
            with tempfile.TemporaryDirectory(prefix="autoimprove-") as name:
                folder = Path(name).resolve()
                argv, env = profiler.command(process.bash(check.run or ""), folder, checkout)
                done = checkouts.execute(
                    "candidate",
                    "run",
                    argv,
                    seed,
                    role="sample",
                    env=env,
                    writable=[folder],
                    slowdown=profiler.slowdown,
                )
                if done.ok and (costs := [each for each in profiler.costs(folder) if each.amount > 0]):
                    return self._summary(costs, checkout.path)
                why = why if done.ok else f"under the profiler, `run` {done.failure}"
        raise Failure("error", why)

    def failed(self, failure: Failure) -> Profiled:
        return Profiled(self.candidate, text=f"No profile could be taken: {failure.reason}")

    def _summary(self, costs: list[Cost], folder: Path) -> Profiled:
        total, in_scope = sum(each.amount for each in costs), set(self.files)
        places = {file: _place(file, folder) for file in {each.file for each in costs}}
        functions: dict[tuple[str, str, int], float] = defaultdict(float)
        lines: dict[tuple[str, str, int], float] = defaultdict(float)
        for each in costs:
            if not each.starting_up or places[each.file] in in_scope:
                functions[each.function, places[each.file], 0] += each.amount
                lines[each.function, places[each.file], each.line] += each.amount * bool(each.line)

        def hottest(amounts: dict[tuple[str, str, int], float], most: int) -> tuple[Hotspot, ...]:
            return tuple(
                Hotspot(
                    one_line(name, 80),
                    f"{place}:{line}" if line else place,
                    round(amount / total, 4),
                    place in in_scope,
                )
                for (name, place, line), amount in sorted(amounts.items(), key=lambda item: -item[1])[:most]
                if amount / total >= _SMALLEST_SHARE
            )

        startup = sum(each.amount for each in costs if each.starting_up) / total
        return Profiled(
            self.candidate, hottest(functions, _FUNCTIONS), hottest(lines, _LINES), round(startup, 4)
        )


def _place(file: str, folder: Path) -> str:
    """From the project folder for its own files, and else only the end of the path."""
    real = Path(os.path.realpath(folder / file))
    if file and real.is_relative_to(folder.resolve()) and real.is_file():
        return real.relative_to(folder.resolve()).as_posix()
    return one_line("/".join(file.split("/")[-2:]), 80)
