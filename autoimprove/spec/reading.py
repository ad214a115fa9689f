"""What reading a number from a command's output can come to."""

from dataclasses import dataclass, field

TIME_LIMIT_S = 5.0


class ScoreError(Exception):
    """The output holds no number that can be trusted. The message is for people."""


class NoMatch(ScoreError):
    """The extractor found nothing at all."""


@dataclass(frozen=True)
class Reading:
    value: float
    # How often the score was printed, over both streams and, by default, in any of the default forms.
    matches: int
    # For the default extractor: an explicit one that reads this same form and no other, and its `matches`.
    # Pinning the baseline's form tells a forged second score from a METRIC line that was always there.
    pinned: str | None = field(default=None, compare=False)
    pinned_matches: int | None = field(default=None, compare=False)
