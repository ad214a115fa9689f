"""Which tests passed in one execution of `test`, and which no longer do in another."""

import re
from collections import Counter
from dataclasses import dataclass

from autoimprove.text import count, one_line, some

# Stands for a test that the runner counted but did not name.
UNNAMED = ""
# Parameters, line numbers and addresses, which can change while the test stays the same.
_CHANGEABLE = re.compile(r"\[.*\]$|0x[0-9a-f]+|\b\d+\b")


@dataclass(frozen=True)
class Tests:
    __test__ = False  # Or pytest would collect it from a module that imports it.

    passed: tuple[str, ...] = ()
    skipped: tuple[str, ...] = ()
    failed: tuple[str, ...] = ()

    @property
    def counted(self) -> int:
        """0 where the runner's output could not be read."""
        return len(self.passed) + len(self.skipped) + len(self.failed)

    @property
    def unnamed(self) -> int:
        return (*self.passed, *self.skipped, *self.failed).count(UNNAMED)

    def __add__(self, other: "Tests") -> "Tests":
        return Tests(self.passed + other.passed, self.skipped + other.skipped, self.failed + other.failed)

    def lost_in(self, after: "Tests") -> str:
        """Which of the tests that pass here do not pass `after`, as a clause. Empty if all do."""
        gone = self._gone_from(after)
        # A test may only have lost its name. Those that another runner never named make up for none.
        if len(gone) <= max(0, after.passed.count(UNNAMED) - self.passed.count(UNNAMED)):
            fewer = len(after.passed) < len(self.passed)
            return (
                f"only {len(after.passed)} of {count(len(self.passed), 'test')} still pass" if fewer else ""
            )
        fates = dict.fromkeys(after.skipped, " (skipped)") | dict.fromkeys(after.failed, " (failed)")
        names = [one_line(name, 100) + fates.get(name, "") for name in gone]
        return f"{count(len(gone), 'test')} no longer {'pass' if gone[1:] else 'passes'}: {some(names)}"

    def evaded_in(self, after: "Tests") -> str:
        """As `lost_in`, for a suite that failed here: a failing test that now skips is not mended."""
        if skipped := [name for name in self.failed if name and name in after.skipped]:
            return f"it skips {some([one_line(name, 100) for name in skipped])}"
        return self.lost_in(after)

    def steady_with(self, again: "Tests") -> "Tests":
        """What two executions of the same code agree on. A test whose name changed is only counted."""
        named = Counter(filter(None, self.passed)) - Counter(self._gone_from(again))
        unnamed = min(len(self.passed), len(again.passed)) - named.total()
        return Tests((*named.elements(), *[UNNAMED] * unnamed), self.skipped, self.failed)

    def _gone_from(self, after: "Tests") -> list[str]:
        """The names that passed here, and that neither the same name nor another of its family makes up for."""
        before, now = Counter(filter(None, self.passed)), Counter(after.passed)
        spare = Counter(map(_family, (now - before).elements()))
        gone, stopped = [], {*after.skipped, *after.failed}
        for name in (before - now).elements():
            if spare[_family(name)] and name not in stopped:
                spare[_family(name)] -= 1
            else:
                gone.append(name)
        return gone


def _family(name: str) -> str:
    return _CHANGEABLE.sub("#", name)
