"""Durations, dollars and counts as people write them. Each reader raises ValueError with a message."""

import math
import re

from autoimprove.spec.conversion import SECONDS
from autoimprove.spec.numbers import parse_number
from autoimprove.text import one_line

_PART = re.compile(r"([0-9.][0-9.,_]*)\s*([a-z]*)\.?(?:\s*,|\s+and\b)?\s*")
_CURRENCY = re.compile(r"^(?:us\$|usd|\$)|(?:usd|dollars?|\$)$")


def parse_duration(text: str) -> float:
    """Seconds, from `300`, `90s`, `5 min` or `1h30m`."""
    written = text.strip().lower()
    parts = _PART.findall(written)
    units = [unit for _, unit in parts]
    if units == [""]:
        units = ["s"]
    if not parts or _PART.sub("", written) or not all(unit in SECONDS for unit in units):
        raise ValueError(f"`{one_line(text, 40)}` is not a duration, such as 90s, 5m or 1h30m.")
    seconds = sum(
        parse_number(part[0]) * float(SECONDS[unit]) for part, unit in zip(parts, units, strict=True)
    )
    return _above_zero(seconds, text)


def parse_dollars(text: str) -> float:
    """Dollars, from `5`, `$5` or `5 USD`."""
    amount = _CURRENCY.sub("", text.strip().lower()).strip()
    if not re.fullmatch(r"[-+0-9.,_e]+", amount):
        raise ValueError(f"`{one_line(text, 40)}` is not an amount of dollars, such as 5, $5 or 5 USD.")
    return parse_amount(amount)


def parse_cost(text: str) -> float:
    if not (dollars := parse_dollars(text)):
        raise ValueError("a cap of 0 allows no experiment. Leave it out for no cap.")
    return dollars


def parse_amount(text: str) -> float:
    """A number that is 0 or more."""
    if (value := parse_number(text)) < 0:
        raise ValueError(f"`{one_line(text, 40)}` is below 0.")
    return value


def parse_count(text: str) -> int:
    """A whole number that is 1 or more."""
    value = parse_number(text)
    if not value.is_integer():
        raise ValueError(f"`{one_line(text, 40)}` is not a whole number.")
    return int(_above_zero(value, text))


def _above_zero(value: float, text: str) -> float:
    if value <= 0 or not math.isfinite(value):
        raise ValueError(f"`{one_line(text, 40)}` must be above 0.")
    return value
