"""Making untrusted text safe to show, and numbers easy to read."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import groupby

_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)?|[ -/]*[0-~])")
# Control characters, text-direction overrides, and lone surrogates from undecodable file names.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def strip_escapes(text: str) -> str:
    return _ESCAPES.sub("", text)


def printable(text: str) -> str:
    """Text that cannot drive a terminal. Newlines and tabs stay."""
    return _UNPRINTABLE.sub("", strip_escapes(text))


def one_line(text: str, limit: int = 120) -> str:
    return clip(" ".join(printable(text[: limit * 20]).split()), limit)


def clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def slug(text: str, fallback: str = "change", limit: int = 48) -> str:
    """A name that is safe in a git ref and as a file name."""
    ascii_text = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    return re.sub(r"[^a-z0-9_]+", "-", ascii_text.lower())[:limit].strip("-") or fallback


def some(names: "list[str] | tuple[str, ...]", limit: int = 5) -> str:
    """The first few names, and how many more there are."""
    more = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + more


def count(amount: int, noun: str) -> str:
    return f"{amount} {noun}{'' if amount == 1 else 's'}"


def number(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:.0f}" if 1e5 <= abs(value) < 1e15 else f"{value:.5g}"


def with_unit(value: float | None, unit: str | None) -> str:
    """As in `12 ms`, `93%` and `1.1k req/s`."""
    if value is None or not unit:
        return number(value)
    attached = re.match(r"(%|x|k|bn|[KMGT]i?)?([ /]|$)", unit)
    return f"{number(value)}{'' if attached else ' '}{unit}"


def duration(seconds: float) -> str:
    if seconds < 10:
        return f"{seconds:.2g}s" if seconds < 1 else f"{seconds:.1f}s"
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60}h{minutes % 60:02}m"
    return f"{minutes}m{rest:02}s" if minutes else f"{rest}s"


def dollars(cost_usd: float | None) -> str:
    if cost_usd is None:
        return "unknown"
    return f"${cost_usd:.4f}" if 0 < cost_usd < 0.01 else f"${cost_usd:.2f}"


def line_ranges(numbers: Sequence[int], limit: int = 8) -> str:
    """Sorted line numbers as `3-5,9`."""
    runs = [
        [each for _, each in run] for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])
    ]
    shown = [f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs]
    return ",".join(shown[:limit]) + ",…" * (len(shown) > limit)
