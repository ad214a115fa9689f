"""What the checks of a run's result add up to: the final verification, and whatever was rechecked since."""

from collections.abc import Container
from dataclasses import replace

from msgspec import Struct

from autoimprove.journal.state import RunState
from autoimprove.journal.verdict import Recheck, Verification
from autoimprove.objectives.summary import Headline
from autoimprove.stats.evidence import Gain
from autoimprove.structs import replaceable
from autoimprove.text import one_line

# Below this share of the benchmark's gain, the holdout's is the one to expect.
_CARRIED_OVER = 0.5


@replaceable
class Standing(Struct, frozen=True):
    found: Verification
    # Why the result does not hold, in a clause and in full. Both are empty if it does.
    failure: str
    alarm: str
    # The ids of the kept experiments that nothing has disproved.
    holding: tuple[int, ...]
    # The ids of the experiments that failed a later check, or were built on one that did.
    disproved: frozenset[int]

    @property
    def headline(self) -> Headline:
        seen, unseen = self.found.verified, self.found.holdout
        if not unseen or (seen and not seen.holds):
            return "verified"
        if not unseen.holds:
            return "holdout"
        if not seen or seen.gain_pct is None or unseen.gain_pct is None:
            return "verified"
        return (
            "holdout" if seen.gain_pct > 0 and unseen.gain_pct < _CARRIED_OVER * seen.gain_pct else "verified"
        )


def standing_of(state: RunState) -> Standing:
    # Only `verify` repeats all that may have failed, so only its pass lifts a failure.
    latest = {each.commit: each for each in state.rechecks if each.failure or each.by == "verify"}
    failed = {commit: each for commit, each in latest.items() if each.failure}
    found = state.verification
    if not found.verified and (passed := latest.get(state.best_commit)) and not passed.failure:
        found = replace(passed, holdout=found.holdout or passed.holdout, last_holding=found.last_holding)
    holding = [each.id for each in state.kept if each.commit not in failed]
    failure, alarm = _final_failure(found)
    if failure:
        holding = holding[: holding.index(found.last_holding) + 1] if found.last_holding in holding else []
    # A recheck that only agrees with a failed holdout says nothing against the part that passed it.
    if (recheck := _binding(state, failed)) and (recheck.fault or not failure):
        said = f"a later `{recheck.by}` failed: {one_line(recheck.failure, 300).rstrip('.')}"
        failure = failure or f"The result no longer holds, since {said}"
        alarm = alarm or f"After the run, {said}."
        found, holding = _void(found, said), []
    if alarm and holding:
        last = state.by_id[holding[-1]]
        alarm += f" The last kept experiment that holds is #{last.id}, {one_line(last.title, 60)}."
    elif alarm:
        alarm += " No kept experiment is known to hold."
    return Standing(found, failure, alarm, tuple(holding), _disproved_ids(state, holding, failed))


def _final_failure(found: Verification) -> tuple[str, str]:
    if found.holdout and not found.holdout.holds:
        alarm = "The gain did not carry over to the holdout, so it may be fitted to the benchmark."
        return "The result failed its holdout", alarm
    if found.verified and not found.verified.holds:
        return (
            "The result failed its final verification",
            "Fresh runs at the end did not confirm what was kept.",
        )
    return "", ""


def _binding(state: RunState, failed: dict[str, Recheck]) -> Recheck | None:
    """A failure of an earlier kept commit binds too, until a verification of all that was kept has passed."""
    if state.verification.verified:
        return failed.get(state.best_commit) if state.kept else None
    return next((failed[each.commit] for each in reversed(state.kept) if each.commit in failed), None)


def _disproved_ids(state: RunState, holding: list[int], failed: Container[str | None]) -> frozenset[int]:
    ids = {each.id for each in state.kept}.difference(holding) | state.unsound
    for each in state.current:
        stands_on_one = not each.kept and state.id_by_commit.get(each.parent) in ids
        if stands_on_one or each.commit in failed:
            ids.add(each.id)
    return frozenset(ids)


def _void(found: Verification, note: str) -> Verification:
    gain = found.verified or Gain(None, None, None, holds=False)
    return replace(found, verified=replace(gain, holds=False, note=gain.note or note), last_holding=None)
