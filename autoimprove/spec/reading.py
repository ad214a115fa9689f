"""What reading a number from a command's output can come to."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from msgspec import Struct

from autoimprove.structs import replaceable

# A script that prints this metric says that a model gave its marks.
MODEL_JUDGED_METRIC = "model_judged_mark"

TIME_LIMIT_S = 5.0


class ScoreError(Exception):
    """The output holds no number that can be trusted. The message is for people."""


class NoMatch(ScoreError):
    """The extractor found nothing at all."""


class WrongUnit(ScoreError):
    """The amount cannot be put in the baseline's unit."""


@replaceable
class Notation(Struct, frozen=True):
    """How an amount was printed. The baseline's is kept, and every later amount is read against it."""

    # Empty if it has none.
    unit: str = ""
    # The last words before it, by which its line is known when the unit that a pattern names is gone.
    label: str = ""
    # Whether the pattern passed over later amounts because of their unit.
    followed: bool = False
    # The units in a table's header above it, if none of them is known to be its own.
    header: tuple[str, ...] = ()

    @staticmethod
    def common_to(readings: Sequence["Reading"]) -> "Notation":
        return replace(readings[0].notation, followed=any(each.notation.followed for each in readings))


@replaceable
class Reading(Struct, frozen=True):
    value: float
    # How often the score was printed, over both streams and, by default, in any of the default forms.
    matches: int
    # For the default extractor: an explicit one that reads this same form and no other, and its `matches`.
    # Pinning the baseline's form tells a forged second score from a METRIC line that was always there.
    pinned: str | None = None
    pinned_matches: int | None = None
    # Its unit is that of `value`.
    notation: Notation = Notation()
    # The number before it was converted.
    printed: float | None = None

    @property
    def unit(self) -> str:
        return self.notation.unit


class Found(NamedTuple):
    """What an extractor found in one stream. `value` is None if there was nothing, or it was only counted."""

    matches: int = 0
    value: float | None = None
    notation: Notation = Notation()
    # The unit that it should be in, if it is in another than the pattern asks for.
    asked: str | None = None
