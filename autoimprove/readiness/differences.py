"""How a command's result in a workspace falls short of its result for the user."""

import re
from dataclasses import dataclass

from autoimprove.execute.completed import Completed
from autoimprove.measure.trial import Trial
from autoimprove.text import one_line, some, strip_escapes

_SKIP = re.compile(r"(?i)(?<!\b0 )\bskip(s|ped|ping)?\b(?![:=]? 0\b)")
# What differs between any two runs: paths, times, addresses.
_VOLATILE = re.compile(r"\S*/\S*|\b0x[0-9a-f]+|\d+")


@dataclass(frozen=True)
class Difference:
    text: str
    # Whether checks are lost by it for certain. If not, it may be chance, or the folder's other name.
    certain: bool = True


def difference(users: Trial | None, ours: Trial | None) -> Difference | None:
    """Scores are left to the caller, since it takes another run to tell whether they should be equal."""
    if not (users and ours):
        return None
    if ours.failure and not users.failure:
        return Difference(ours.failure.reason)
    if users.tests.counted and (lost := users.tests.lost_in(ours.tests)):
        return Difference(lost, certain=len(ours.tests.passed) < len(users.tests.passed))
    if users.sample and ours.sample:
        # The user's run is read with no guards, so a metric that one names counts as a benchmark only there.
        reported = {*ours.sample.benchmarks, *(f"METRIC {name}" for name in ours.sample.metrics)}
        if gone := sorted(users.sample.benchmarks.keys() - reported):
            return Difference(f"it does not report {some(gone)}")
    if not (users.completed and ours.completed):
        return None
    if users.failure and ours.failure and _ending(users.completed) != _ending(ours.completed):
        return Difference("it fails in another way", certain=False)
    # For a runner whose output cannot be read.
    skips = _skips(ours.completed)
    if not ours.tests.counted and len(skips) > len(_skips(users.completed)):
        return Difference(f"it says “{one_line(skips[-1], 80)}”", certain=False)
    return None


def _lines(done: Completed) -> list[str]:
    return strip_escapes(f"{done.stdout}\n{done.stderr}").splitlines()


def _skips(done: Completed) -> list[str]:
    return [line.strip() for line in _lines(done) if _SKIP.search(line)]


def _ending(done: Completed) -> tuple[int, list[str]]:
    lines = [_VOLATILE.sub("", line).strip("=- ") for line in _lines(done)]
    return done.exit_code, sorted(list(filter(None, lines))[-10:])
