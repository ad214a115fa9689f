"""Gains and scores in words. Every view says them from here, so that they all agree."""

from typing import Literal

from msgspec import Struct

from autoimprove.journal.state import RunState
from autoimprove.stats.evidence import Gain
from autoimprove.structs import replaceable
from autoimprove.text import one_line, with_unit

Tone = Literal["good", "bad", "caution", "plain"]


@replaceable
class Figure(Struct, frozen=True):
    """A labelled figure, and the words that qualify it."""

    label: str
    figure: str
    detail: str = ""
    tone: Tone = "plain"

    @property
    def text(self) -> str:
        return f"{self.figure} ({self.detail})" if self.detail else self.figure


def percent(value: float, *, signed: bool = False) -> str:
    """Enough digits that a small change never reads as none, nor a large one as all."""
    size, sign = abs(value), "+" if signed and value else ""
    if 0 < size < 0.1:
        return f"{value:{sign}.2g}%"
    return f"{value + 0.0:{sign}.{3 if 99.9 < size < 100 else 1 if size < 1000 else 0}f}%"


def amount(state: RunState, score: float | None) -> str:
    return with_unit(score, state.unit)


def direction(gain_pct: float) -> str:
    return f"{percent(abs(gain_pct))} {'better' if gain_pct > 0 else 'worse'}" if gain_pct else "No change"


def gain_text(gain: Gain, state: RunState) -> str:
    interval = _interval(gain, state)
    return "" if gain.gain_pct is None else direction(gain.gain_pct) + (interval and f" ({interval})")


def ends(gain: Gain) -> tuple[float | None, float | None]:
    """The scores before and after, with no more digits than a wide interval leaves meaning."""
    if gain.before is None or gain.after is None or (gain.high_pct or 0) - (gain.low_pct or 0) < 1:
        return gain.before, gain.after
    return float(f"{gain.before:.3g}"), float(f"{gain.after:.3g}")


def measured(state: RunState, label: str, gain: Gain, *remarks: str, of_holdout: bool = False) -> Figure:
    parts = [_interval(gain, state), _ends_text(state, gain, of_holdout), one_line(gain.note, 300), *remarks]
    sure = gain.low_pct is None or gain.low_pct > 0
    figure = "Holds" if gain.gain_pct is None else direction(gain.gain_pct)
    return Figure(label, figure, joined(*parts), "good" if sure else "caution")


def doubt(state: RunState, gain: Gain, *, of_holdout: bool = False) -> str:
    """What is known of a gain that did not hold."""
    size = "" if gain.gain_pct is None else direction(gain.gain_pct)
    parts = [one_line(gain.note, 300), size, _interval(gain, state), _ends_text(state, gain, of_holdout)]
    return joined(*parts) or "not confirmed"


def move(before: float | None, after: float | None, unit: str | None) -> str:
    return "" if before is None or after is None else f"{with_unit(before, unit)} → {with_unit(after, unit)}"


def joined(*parts: str) -> str:
    return "; ".join(filter(None, parts))


def _interval(gain: Gain, state: RunState) -> str:
    if gain.low_pct is None or gain.high_pct is None:
        return ""
    if gain.low_pct == gain.high_pct:
        return "on one seed" if state.setup and "one_seed" in state.setup.caveats else "exact"
    return f"95% interval {percent(gain.low_pct)} to {percent(gain.high_pct)}"


def _ends_text(state: RunState, gain: Gain, of_holdout: bool) -> str:
    return move(*ends(gain), state.setup.holdout.unit if of_holdout and state.setup else state.unit)
