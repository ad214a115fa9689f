"""Holding a candidate's samples against the guards."""

import statistics
from collections.abc import Mapping, Sequence

from autoimprove.journal.setup import GuardBaseline, Setup
from autoimprove.measure.sample import Failure, Sample
from autoimprove.spec.conversion import UnitError
from autoimprove.spec.guards import guard_holds, guard_limit
from autoimprove.spec.model import Guard
from autoimprove.spec.reading import Reading
from autoimprove.text import with_unit

_UNSEEN = GuardBaseline(None)


def check_guards(guards: Sequence[Guard], setup: Setup, samples: Sequence[Sample], *, complete: bool) -> None:
    """Raises Failure, which names every guard that fails.

    A limit set by a noisy baseline is held against the median, since any one run may be a spike. So it
    ends an evaluation only once the samples are `complete`.
    """
    if not samples:
        return
    taken = [each.guards for each in samples]
    for guard in guards:
        if (reading := taken[-1].get(guard.text)) and _baseline(guard, setup).prints == 1 < reading.matches:
            raise Failure("rejected", f"the number for guard `{guard.text}` was printed more than once")
    decided = [
        guard for guard in guards if complete or not _is_noisy(guard, setup) or guard.text not in taken[-1]
    ]
    if breaches(decided, setup, taken):
        raise Failure("guard_failed", "; ".join(breaches(guards, setup, taken)))


def breaches(guards: Sequence[Guard], setup: Setup, taken: Sequence[Mapping[str, Reading]]) -> list[str]:
    """How each guard that fails does so. `taken` has the readings of each sample so far."""
    reasons = []
    for guard in guards:
        baseline = _baseline(guard, setup).value
        if not (reading := taken[-1].get(guard.text)):
            if baseline is not None:
                reasons.append(f"guard `{guard.text}` no longer finds its number")
            continue
        counted = taken if _is_noisy(guard, setup) else taken[-1:]
        value = statistics.median(each[guard.text].value for each in counted if guard.text in each)
        try:
            limit = guard_limit(guard, baseline, reading.unit)
        except UnitError as error:
            reasons.append(f"guard `{guard.text}` failed: its limit {error}")
            continue
        if limit is not None and not guard_holds(guard, value, baseline, reading.unit):
            shown = f"{with_unit(value, reading.unit)} is not {guard.op} {with_unit(limit, reading.unit)}"
            reasons.append(f"guard `{guard.text}` failed: {shown}{_margin(value, limit, reading.unit)}")
    return reasons


def _margin(value: float, limit: float, unit: str) -> str:
    if value == limit:
        return ""
    percent = abs(value / limit - 1) * 100 if limit and unit != "%" else None
    share = "" if percent is None else f", or {percent:{'.0f' if percent >= 10 else '.2g'}}%"
    return f" ({'over' if value > limit else 'under'} by {with_unit(abs(value - limit), unit)}{share})"


def _baseline(guard: Guard, setup: Setup) -> GuardBaseline:
    return setup.guards.get(guard.text, _UNSEEN)


def _is_noisy(guard: Guard, setup: Setup) -> bool:
    return guard.limit is None and not _baseline(guard, setup).steady
