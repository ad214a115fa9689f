"""The score from night to night, which shows what the user's own commits did to it."""

from typing import NamedTuple

from autoimprove.journal.nights import Night
from autoimprove.journal.state import RunState
from autoimprove.objectives.figures import amount, direction, percent

# Two nights' scores are not taken in pairs, so they must differ by this many of one run's spreads.
_SPREADS = 3


class NightRow(NamedTuple):
    date: str
    commit: str
    # The score of the user's branch that night, and with the kept changes.
    start: str
    best: str
    gain: str
    events: str
    # How much worse the user's branch was than the night before had left it, if it clearly was.
    regression: str


def night_rows(state: RunState) -> list[NightRow]:
    """Empty for a run of one night."""
    nights = state.nights if state.nights[1:] else []
    return [
        NightRow(
            night.started_at[:10],
            night.base_commit[:7],
            amount(state, night.baseline_score),
            amount(state, night.best_score),
            _gain(night),
            _events(night),
            _regression(state, nights[place - 1], night) if place else "",
        )
        for place, night in enumerate(nights)
    ]


def _gain(night: Night) -> str:
    """From that night's fresh runs."""
    if not all(gain.holds for gain in (night.verified, night.holdout) if gain):
        return "did not hold"
    if not night.verified or night.verified.gain_pct is None:
        return ""
    return direction(night.verified.gain_pct)


def _events(night: Night) -> str:
    counted = {
        "merged": night.merged,
        "reverted": night.reverted,
        "withdrawn": night.dropped,
        "kept": night.kept,
    }
    return ", ".join(f"{len(ids)} {word}" for word, ids in counted.items() if ids)


def _regression(state: RunState, before: Night, night: Night) -> str:
    from autoimprove.stats.scale import percent_better  # `status` of a first night starts without it.

    if night.base_commit == before.base_commit:
        return ""
    left = next((each.left for each in reversed(state.earlier_epochs) if each.base == before.base_commit), ())
    took_all = all(each.id in night.merged for each in left)
    expected = before.best_score if took_all else before.baseline_score
    if expected is None or night.baseline_score is None:
        return ""
    gain_pct = percent_better(state.goal, expected, night.baseline_score) or 0.0
    spread_pct = (state.noise and state.noise.spread_pct) or 0.0
    return (
        f"{percent(-gain_pct)} worse than {amount(state, expected)} the night before"
        if -gain_pct > _SPREADS * spread_pct
        else ""
    )
