"""When a limit resets, as epoch seconds, from headers or from an agent's wording."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime, timedelta, tzinfo
from email.utils import parsedate_to_datetime
from zoneinfo import ZoneInfo

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_SECONDS = {"ms": 0.001, "d": 86400, "h": 3600, "m": 60, "s": 1}
_AMOUNT = r"(\d+(?:\.\d+)?) ?(ms|d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)(?![a-z])"
_DELAY = re.compile(rf"(?:again|retry|resets?) (?:in|after) ((?:{_AMOUNT}[ ,]*)+)", re.I)
_CLOCK = re.compile(
    rf"(?:again|resets?) (?:at |on )?(?:(?P<month>{'|'.join(_MONTHS)})[a-z]* (?P<day>\d\d?)[a-z]*,? "
    r"(?:(?P<year>\d{4}),? )?(?:at )?)?(?P<hour>\d\d?)(?::(?P<minute>\d\d))?\s?(?P<half>[ap])m"
    r"(?: \((?P<zone>[\w/+-]+)\))?",
    re.I,
)


def reset_in_headers(headers: Mapping[str, str]) -> float | None:
    now = time.time()
    if (milliseconds := _number(headers.get("retry-after-ms"))) is not None:
        return now + milliseconds / 1000
    if (seconds := _number(headers.get("retry-after"))) is not None:
        return now + seconds
    with suppress(ValueError):
        return parsedate_to_datetime(headers.get("retry-after", "")).timestamp()
    return _number(headers.get("anthropic-ratelimit-unified-reset"))


def reset_in_text(text: str, now: float | None = None) -> float | None:
    now = time.time() if now is None else now
    if match := re.search(r"(?:limit reached\||resets_at\W{1,3})(\d{10})\b", text):
        return float(match[1])
    if match := _DELAY.search(text):
        parts = re.findall(_AMOUNT, match[1].lower())
        return now + sum(
            float(amount) * _SECONDS[unit if unit == "ms" else unit[0]] for amount, unit in parts
        )
    if match := _CLOCK.search(text):
        with suppress(ValueError):
            return _next_moment(match, now)
    return None


def _next_moment(match: re.Match[str], now: float) -> float:
    today = datetime.fromtimestamp(now, _zone(match["zone"]))
    hour = int(match["hour"]) % 12 + (12 if match["half"].lower() == "p" else 0)
    moment = today.replace(hour=hour, minute=int(match["minute"] or 0), second=0, microsecond=0)
    if match["month"]:
        month = _MONTHS.index(match["month"].lower()) + 1
        year = int(match["year"] or today.year + (month < today.month))
        moment = moment.replace(year=year, month=month, day=int(match["day"]))
    elif moment < today - timedelta(minutes=10):
        # A time only just past is a clock that differs, not a wait of a whole day.
        moment += timedelta(days=1)
    # The seconds are not stated, so the limit may last to the end of that minute.
    ends = moment.timestamp() + 60
    return ends if ends > now else now + 60


def _zone(name: str | None) -> tzinfo | None:
    """None is local time, which is what an agent on this machine prints."""
    try:
        return ZoneInfo(name) if name else None
    except (KeyError, ValueError, OSError):
        return None


def _number(text: str | None) -> float | None:
    return float(text) if text and re.fullmatch(r"\d{1,12}(?:\.\d+)?", text.strip()) else None
