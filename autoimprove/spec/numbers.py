"""Reading a number whole, or not at all."""

import math
import re

from autoimprove.text import one_line

GROUPERS = ",_'’\u00a0\u2009\u202f"
# Wider than a valid number, so that `12,5` and `1.2.3` are seen whole and refused.
_DIGITS = rf"[0-9]+(?:[.{GROUPERS}][0-9]+){{0,40}}(?:\.?[eE][-+−]?[0-9]+)?"
NUMBER = rf"[-+−]?(?:\.?{_DIGITS}|(?<![A-Za-z])(?i:nan|inf(?:inity)?)(?![A-Za-z])|∞)"

# In running text, the dash of `run-5` is no sign and the last dot of `wait...5` is no decimal point.
_IN_TEXT = re.compile(rf"(?:(?<![\w.)\]-])[-+−]\$?)?(?:(?<![\w.])\.)?{_DIGITS}")
_VALID = re.compile(
    rf"[-+]?(?:(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{GROUPERS}][0-9]{{3}})+)(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
)
_NOT_FINITE = re.compile(r"[-+−]?(?:nan|inf|infinity|∞)", re.IGNORECASE)
_CAPTURE = re.compile(rf"[\s\"'$]*(?:\.\.+)?(?P<number>[-+−]?\.?{_DIGITS})")
_LONGEST = 400
# The number after one of these words counts lines, so what follows it is another: `epoch 3 250 ms`.
_SPACED = re.compile(
    r"(?P<index>(?i:\b(?:epoch|step|iter|iteration|run|round|trial|batch|case) |#)\d+ )"
    r"|(?<![\w.,/])(?<!\d[:-])[1-9]\d{0,2}(?: \d{3})+(?![\d/:])"
)


def join_groups(text: str) -> str:
    """`1 234 567` with narrow spaces, which make it one number. Everything stays in its place."""
    return _SPACED.sub(lambda found: found["index"] or found[0].replace(" ", "\u202f"), text)


def parse_number(text: str) -> float:
    """The finite number that `text` is. Raises ValueError for anything doubtful."""
    written = text.strip().replace("−", "-")
    shown = one_line(text, 40)
    if _NOT_FINITE.fullmatch(written):
        raise ValueError(f"`{shown}` is not a finite number.")
    if len(written) > _LONGEST or not _VALID.fullmatch(written):
        if re.fullmatch(r"[-+]?[0-9.]+,[0-9]+(?:[eE][-+]?[0-9]+)?", written):
            raise ValueError(f"`{shown}` seems to have a decimal comma. Use a decimal point.")
        raise ValueError(f"`{shown}` is not a number.")
    value = float(re.sub(f"[{GROUPERS}]", "", written))
    if not math.isfinite(value):
        raise ValueError(f"`{shown}` is not a finite number.")
    return value


def number_span(
    text: str, capture: tuple[int, int], match: tuple[int, int], *, commas: bool = False
) -> tuple[int, int] | None:
    """Where the whole number is, with all or part of which a capture starts.

    With `commas`, the pattern spells out commas itself, so one that it matched divides two numbers.
    """
    inner = _CAPTURE.match(text, *capture) if capture[1] - capture[0] <= _LONGEST else None
    if not inner:
        return None
    start, end = inner.span("number")
    low = start if commas and match[0] < start and text[start - 1] == "," else max(0, start - _LONGEST)
    high = end if commas and end < match[1] and text[end] == "," else end + _LONGEST
    whole = next(found for found in _IN_TEXT.finditer(text, low, high) if found.end() >= end)
    return min(start, whole.start()), whole.end()
