"""Tracing a Python benchmark's calls into the scope, to see what a gain is made of. These runs are not scored."""

import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from autoimprove.execute import process
from autoimprove.measure.checkout_pair import CheckoutPair, fresh_seed
from autoimprove.measure.probes import findings_folder, with_python_probe
from autoimprove.stats.evidence import Side
from autoimprove.text import some

_TRACING_SLOWDOWN = 3
_MOST_BYTES = 2**24
# A busy machine can double one trace's CPU time, so a doubt is settled by the first this many pairs that agree.
_AGREEING = 3
# A saving counts from this share of the time. Calls that take under `_BRIEF_S` in all need more, to outweigh jitter.
_CLEAR, _UNMISTAKABLE, _BRIEF_S = 0.15, 0.5, 0.001
# A harness that runs for a fixed time makes this many more calls of faster code.
_MORE_CALLS = 1.05


class Input(NamedTuple):
    first_s: float
    repeats: int
    repeats_s: float


@dataclass
class Trace:
    calls: int = 0
    call_s: float = 0.0
    # Of the calls that the benchmark's clock covers, with the set-up that a rehearsal did for them.
    timed_s: float = 0.0
    # Of the scope's own modules.
    import_s: float = 0.0
    # Whether set-up that any input profits from was done before the first call was timed.
    rehearsed: bool = True
    changed_clocks: set[str] = field(default_factory=set)
    # By the benchmark's line that first passed them, in that order.
    inputs: dict[str, list[Input]] = field(default_factory=lambda: defaultdict(list))


@dataclass(frozen=True)
class Tracer:
    checkouts: CheckoutPair
    # The scope's Python files, from the repository's root.
    files: Sequence[str]
    # Whether the benchmark spends its time waiting, so that CPU time would say nothing.
    waits: bool

    def pair(self) -> tuple[Trace, Trace]:
        seed = fresh_seed()
        return self._trace("best", seed), self._trace("candidate", seed)

    def _trace(self, side: Side, seed: int) -> Trace:
        """A run that fails has still shown the calls that it made."""
        checkouts = self.checkouts
        checkouts.prepare(side, seed)
        checkout = checkouts.checkout(side)
        # A rehearsal calls the code with an input that nobody chose, so nothing lasting may be within its reach.
        sealed = checkout.config.sandbox != "off" and not checkout.config.allow and not checkout.shared
        with findings_folder() as folder, checkouts.seconds.step("samples"):
            root = checkout.root.resolve()
            clock = "perf_counter" if self.waits else "process_time"
            settings = [clock, "rehearse" if sealed else "", *(str(root / path) for path in self.files)]
            (folder / "settings").write_bytes(os.fsencode("\0".join(settings)))
            argv = process.bash(with_python_probe(checkouts.check.run or "", "first_call", folder))
            checkouts.commands(side).execute("run", argv, seed, writable=[folder], slowdown=_TRACING_SLOWDOWN)
            return replace(read_trace(folder / "first-calls"), rehearsed=sealed)


def false_gain(
    first: tuple[Trace, Trace], another: Callable[[], tuple[Trace, Trace]], saved: float, *, known_speed: bool
) -> str | None:
    """Why the gain is false, if it is. `saved` is the share of the score's cost that the candidate saves."""
    reasons = [explain(*first, saved, known_speed=known_speed)]
    if not (reasons[0] or _in_doubt(*first)):
        return None
    while reasons.count(None) < _AGREEING:
        if len(found := list(filter(None, reasons))) == _AGREEING:
            return found[0]
        reasons.append(explain(*another(), saved, known_speed=known_speed))
    return None


def _in_doubt(best: Trace, candidate: Trace) -> bool:
    imports_more = candidate.import_s - best.import_s > _CLEAR * best.timed_s > 0
    return imports_more or _Repeats(best, candidate).cheaper


def runs_for_a_fixed_time(best: Trace, candidate: Trace) -> bool:
    return candidate.calls > _MORE_CALLS * best.calls > 0


def explain(best: Trace, candidate: Trace, saved: float, *, known_speed: bool) -> str | None:
    if known_speed and (changed := candidate.changed_clocks - best.changed_clocks):
        return f"it replaces the clock that the benchmark may read: {some(sorted(changed))}"

    def accounts_for_the_gain(seconds: float, whole_s: float) -> bool:
        """Tracing slows some code more than other, so a share may be well off. A bare number has less room."""
        expected_s = whole_s * saved
        return seconds >= expected_s / 3 if known_speed else expected_s / 2 <= seconds <= 2 * expected_s

    repeats = _Repeats(best, candidate)
    if repeats.alone_gain and accounts_for_the_gain(repeats.saved_s, best.call_s):
        return (
            "the gain comes from remembering earlier calls: the benchmark repeats its inputs, and "
            f"a new input {repeats.first_call}"
        )
    saved_s = best.timed_s - candidate.timed_s
    clear = saved_s > _clear(best.timed_s) * best.timed_s > 0 and accounts_for_the_gain(saved_s, best.timed_s)
    if (
        clear
        and candidate.import_s - best.import_s >= saved_s / 2
        and not runs_for_a_fixed_time(best, candidate)
    ):
        return "the work was only moved to import time, before the benchmark starts its clock"
    return None


class _Repeats:
    """What the calls that the best repeats cost each side: as they are, and if each were the first."""

    def __init__(self, best: Trace, candidate: Trace) -> None:
        pairs = [
            (old, new)
            for line, inputs in best.inputs.items()
            if len(inputs) == len(candidate.inputs.get(line, ()))
            for old, new in zip(inputs, candidate.inputs[line], strict=True)
            if old.repeats
        ]
        self._clear = _clear(sum(old.first_s for old, _ in pairs)) if candidate.rehearsed else _UNMISTAKABLE
        self._cold_s = sum(old.repeats * old.first_s for old, _ in pairs)
        self._saved_cold_s = self._cold_s - sum(old.repeats * new.first_s for old, new in pairs)
        # A repeat that a cache written in C answers is never seen, and takes next to no time.
        self.saved_s = sum(
            old.repeats_s - old.repeats * new.repeats_s / max(1, new.repeats) for old, new in pairs
        )
        self._cheaper_when_repeated = sum(
            old.repeats * (new.first_s - new.repeats_s / max(1, new.repeats)) for old, new in pairs
        )

    @property
    def cheaper(self) -> bool:
        """Whether the candidate's repeats clearly beat both the best's, and its own first calls."""
        return min(self.saved_s, self._cheaper_when_repeated) > self._clear * self._cold_s > 0

    @property
    def alone_gain(self) -> bool:
        return self.cheaper and self._saved_cold_s < self.saved_s / 2

    @property
    def first_call(self) -> str:
        share = self._saved_cold_s / self._cold_s
        return f"is only about {share:.0%} faster" if share > _CLEAR else "is no faster"


def _clear(seconds: float) -> float:
    return _CLEAR if seconds >= _BRIEF_S else _UNMISTAKABLE


def read_trace(file: Path) -> Trace:
    """The candidate's process wrote it, so whatever cannot be read counts as no trace."""
    trace = Trace()
    if file.is_symlink() or not file.is_file() or file.stat().st_size > _MOST_BYTES:
        return trace
    try:
        for kind, *fields in (line.split("\t") for line in file.read_text(errors="replace").splitlines()):
            if kind == "input":
                trace.inputs[fields[0]].append(Input(float(fields[1]), int(fields[2]), float(fields[3])))
                continue
            trace.calls += int(fields[0])
            trace.call_s += float(fields[1])
            trace.timed_s += float(fields[2])
            trace.import_s += float(fields[3])
            trace.changed_clocks.update(filter(None, fields[4].split(",")))
    except (ValueError, IndexError):
        return Trace()
    return trace
