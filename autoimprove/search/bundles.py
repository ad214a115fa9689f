"""Gains too small to prove one at a time may be large enough together."""

from collections import Counter

from autoimprove.journal.experiment import Experiment
from autoimprove.journal.state import RunState

# Older near misses were made for code that has moved on.
_RECENT = 60
_MOST_MEMBERS = 8
# Every bundle has this many members that no earlier one had, so no set is offered twice.
_NEW_MEMBERS = 2
# At least this many other experiments lie between two bundles.
_GAP = 4
_MOST_TRIES = 3


def next_bundle(state: RunState) -> tuple[Experiment, ...]:
    """The near misses to join and judge now as one new experiment, oldest first, or none."""
    recent = state.current[-_RECENT:]
    if any(each.bundles for each in recent[-_GAP:]):
        return ()
    tries: Counter[int] = Counter()
    for each in recent:
        tries.update(dict.fromkeys(each.bundles, _tries_used(each)))
    waiting = [
        each
        for each in recent
        if each.near_miss
        and not each.bundles
        and each.id not in state.superseded
        and tries[each.id] < _MOST_TRIES
    ]
    members = sorted(waiting, key=lambda each: (tries[each.id], -(each.confidence or 0.0)))[:_MOST_MEMBERS]
    if sum(not tries[each.id] for each in members) < _NEW_MEMBERS:
        return ()
    return tuple(sorted(members, key=lambda each: each.id))


def _tries_used(bundle: Experiment) -> int:
    """Members stay in play while their bundles look better, and leave once one is kept, broken or worse."""
    if bundle.status != "discarded" and bundle.status != "no_change":
        return _MOST_TRIES
    return _MOST_TRIES if (bundle.confidence or 0.0) < -2 else 1
