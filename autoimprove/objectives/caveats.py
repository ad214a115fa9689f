"""What a run's gain does not show. Every view prints these with the headline."""

from collections.abc import Iterator, Mapping, Sequence

from autoimprove.journal.experiment import Experiment
from autoimprove.journal.state import RunState
from autoimprove.objectives.movement import movements
from autoimprove.objectives.standing import Standing
from autoimprove.objectives.summary import Caveat
from autoimprove.text import count, line_ranges, one_line, some

UNTESTED_FLAG = "untested lines"
_MOST_FLAGGED = 4


def caveats(state: RunState, standing: Standing) -> Iterator[Caveat]:
    if not state.kept:
        return
    for kind, text in state.setup.caveats.items() if state.setup else ():
        yield Caveat(kind, text)
    seen, unseen = (
        gain.gain_pct if gain else None for gain in (standing.found.verified, standing.found.holdout)
    )
    if standing.headline == "holdout" and seen is not None and unseen is not None and unseen < seen:
        text = f"The holdout shows a gain of {unseen:.3g}%, against {seen:.3g}% on the benchmark. Expect the smaller."
        yield Caveat("holdout_gap", text)
    moved = movements(state, standing.found)
    if large := [f"{one_line(each.name, 60)} {each.text}" for each in moved if each.large]:
        yield Caveat("side_effect", f"More moved than the score: {some(large)}.")
    yield from _of_coverage(state.kept)
    if flagged := [each for each in state.kept if each.flags]:
        named = [
            f"“{one_line(each.title, 60)}” ({one_line('; '.join(each.flags), 120)})"
            for each in flagged[:_MOST_FLAGGED]
        ]
        more = f" and {len(flagged) - _MOST_FLAGGED} more" if len(flagged) > _MOST_FLAGGED else ""
        yield Caveat("flagged", f"Read closely: {', '.join(named)}{more}.")


def name_lines(lines: Mapping[str, Sequence[int]]) -> str:
    return some([f"{path}:{line_ranges(numbers)}" for path, numbers in lines.items()])


def _of_coverage(kept: Sequence[Experiment]) -> Iterator[Caveat]:
    """Each search covers all the changes so far, so the latest that succeeded is the one to go by."""
    known = next((each for each in reversed(kept) if not each.coverage_failure), None)
    if known and (lines := known.all_untested):
        total = count(sum(map(len, lines.values())), "changed line")
        when = "" if known is kept[-1] else f"As of “{one_line(known.title, 60)}”: "
        yield Caveat("untested_lines", f"{when}No check runs {total}: {name_lines(lines)}.")
    if failure := kept[-1].coverage_failure:
        text = f"Coverage of the last change is unknown, since {one_line(failure, 200)}. It may have untested lines."
        yield Caveat("coverage_unknown", text)
