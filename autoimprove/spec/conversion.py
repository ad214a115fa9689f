"""The units that benchmarks print, and converting between them.

A units library reads `1m` as a metre and `980K` as a temperature, and knows neither `KB` nor `s/it`.
"""

import re
from collections.abc import Mapping
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from autoimprove.text import with_unit


class UnitError(ValueError):
    """An amount cannot be put in the unit that is wanted."""


class _Meaning(NamedTuple):
    kind: str
    size: Fraction
    # For a rate, the kind that it is divided by.
    per: str = ""


def _spellings(sizes: Mapping[str, int | str]) -> dict[str, Fraction]:
    return {name: Fraction(size) for names, size in sizes.items() for name in names.split()}


SECONDS = _spellings(
    {
        "ps psec picosecond picoseconds": "1e-12",
        "ns nsec nsecs nanos nanosecond nanoseconds": "1e-9",
        "us µs μs usec usecs µsec μsec micros microsecond microseconds": "1e-6",
        "ms msec msecs millis millisecond milliseconds": "1e-3",
        "s sec secs second seconds": 1,
        "m min mins minute minutes": 60,
        "h hr hrs hour hours": 3600,
        "d day days": 86400,
    }
)
_MULTIPLES = _spellings(
    {"k K thousand": 10**3, "M million": 10**6, "G bn billion": 10**9, "T trillion": 10**12}
    | {"Ki": 2**10, "Mi": 2**20, "Gi": 2**30, "Ti": 2**40}
)
_PREFIXES = _MULTIPLES | _spellings(
    {"kilo": 10**3, "mega": 10**6, "giga": 10**9, "tera": 10**12, "P": 10**15}
    | {"ki kibi": 2**10, "mebi": 2**20, "gibi": 2**30}
)
_FRACTIONS = _spellings({"m milli": "1e-3", "u µ μ micro": "1e-6", "n nano": "1e-9"})
_UNITS = {
    prefix + name: meaning._replace(size=meaning.size * size)
    for names, meaning, prefixes in [
        ("B byte bytes Byte Bytes", _Meaning("size", Fraction(1)), _PREFIXES),
        ("bit bits", _Meaning("size", Fraction(1, 8)), _PREFIXES),
        ("bps", _Meaning("size", Fraction(1, 8), "time"), _PREFIXES),
        ("Hz", _Meaning("", Fraction(1), "time"), _PREFIXES),
        ("FLOPS FLOPs flops Flops", _Meaning("flop", Fraction(1), "time"), _PREFIXES),
        ("FLOP flop", _Meaning("flop", Fraction(1)), _PREFIXES),
        ("IOPS OPS", _Meaning("op", Fraction(1), "time"), _PREFIXES),
        ("px", _Meaning("pixel", Fraction(1)), _PREFIXES),
        ("V", _Meaning("voltage", Fraction(1)), _PREFIXES | _FRACTIONS),
        ("J", _Meaning("energy", Fraction(1)), _PREFIXES | _FRACTIONS),
        ("Wh", _Meaning("energy", Fraction(3600)), _PREFIXES | _FRACTIONS),
        ("W", _Meaning("energy", Fraction(1), "time"), _PREFIXES | _FRACTIONS),
        ("rps RPS qps QPS", _Meaning("req", Fraction(1), "time"), _MULTIPLES),
        ("fps FPS", _Meaning("frame", Fraction(1), "time"), {}),
        ("% percent", _Meaning("%", Fraction(1)), {}),
    ]
    for name in names.split()
    for prefix, size in {"": Fraction(1), **prefixes}.items()
}
_UNITS |= {name: _Meaning("time", size) for name, size in SECONDS.items()}
_UNITS |= {name: _Meaning("", size) for name, size in _MULTIPLES.items()}
_UNITS |= {
    name: _Meaning("length", size)
    for name, size in _spellings({"nm": "1e-9", "µm": "1e-6", "mm": "1e-3", "cm": "1e-2", "km": 1000}).items()
}
# Programs that write `kb` and `Mb` nearly always mean bytes.
_UNITS |= {
    spelling: _UNITS[name]
    for name in ("KB", "MB", "GB", "TB", "KiB", "MiB", "GiB", "TiB")
    for spelling in (name.lower(), name.capitalize())
}
NAMES = tuple(_UNITS)
# Beside a size, `K` is what `du` and `ls` mean by it.
_SIZES = _spellings({"k K Ki": 2**10, "M Mi": 2**20, "G Gi": 2**30, "T Ti": 2**40})
_COUNTED = re.compile(r"[kKMGT]?[a-z]{2,}[^\Wsui_\d]s|[kKMGT]?ops")


def is_unit(text: str) -> bool:
    """Whether this is surely a unit: a known one, or a rate with a known side, such as `req/s`."""
    multiple, _, rest = text.rpartition(" ")
    if multiple and multiple not in _MULTIPLES:
        return False
    top, slash, bottom = rest.partition("/")
    return _known(top) is not None or bool(slash and _known(bottom))


def is_counted(word: str) -> bool:
    """Whether it looks like a plural, such as `tokens`. That may be a unit, or just the next word."""
    return not is_unit(word) and bool(_COUNTED.fullmatch(word))


def is_multiple(word: str) -> bool:
    return word in _MULTIPLES


def is_speed(unit: str) -> bool:
    """Whether it is a time, a time for each thing, or a rate."""
    return bool(unit) and any("time" in (each.kind, each.per) for each in _meanings(unit))


def convertible(unit: str, to: str) -> bool:
    return _ratio(unit, to) is not None


def convert(value: float, unit: str, to: str) -> float:
    """No unit is the empty string. Raises UnitError."""
    if unit == to:
        return value
    if found := _ratio(unit, to):
        source, target, inverse = found
        # As a decimal fraction, so that 1.222 s is exactly 1222 ms.
        exact = Fraction(repr(value)) * source
        try:
            return float((1 / exact if inverse else exact) / target)
        except (ZeroDivisionError, OverflowError):
            pass
    shown = f"`{with_unit(value, unit)}`" + ("" if unit else ", which has no unit,")
    raise UnitError(f"{shown} cannot be converted to {f'`{to}`' if to else 'a number with no unit'}")


@lru_cache(maxsize=256)
def _ratio(unit: str, to: str) -> tuple[Fraction, Fraction, bool] | None:
    """The sizes of both, and whether one is the other's inverse, as `s/it` is of `it/s`."""
    if {unit, to} in ({"B", "M"}, {"B", "G"}, {"B", "T"}):
        return None  # Bytes, or billions.
    pairs = [(source, target) for source in _meanings(unit) for target in _meanings(to)]
    for source, target in pairs:
        if (source.kind, source.per) == (target.kind, target.per):
            return source.size, target.size, False
    for source, target in pairs:
        if source.per and target.per and (source.kind, source.per) == (target.per, target.kind):
            return source.size, target.size, True
    # A word may come and go, as in `2 errors` and `1 error`.
    source, target = pairs[0]
    for bare, named in ((unit, to), (to, unit)):
        if (is_multiple(bare) or not bare) and is_counted(named.rpartition(" ")[2]):
            return source.size, target.size, False
    return None


def _meanings(unit: str) -> list[_Meaning]:
    """The likeliest first."""
    multiple, _, rest = unit.rpartition(" ")
    top, slash, bottom = rest.partition("/")
    times = _MULTIPLES.get(multiple, 1)
    if not slash:
        return [each._replace(size=each.size * times) for each in _word_meanings(top)]
    return [
        _Meaning(above.kind, above.size * times / below.size, below.kind)
        for above in _word_meanings(top)
        for below in _word_meanings(bottom)
    ]


def _word_meanings(word: str) -> list[_Meaning]:
    if word == "m":
        return [_UNITS["m"], _Meaning("length", Fraction(1))]
    if known := _known(word):
        return [known, _Meaning("size", _SIZES[word])] if word in _SIZES else [known]
    # Anything else is a thing that is counted, perhaps by the thousand: `it`, `Melem`, `kcycles`.
    return [
        _Meaning(word.removeprefix(prefix).lower().removesuffix("s"), size)
        for prefix, size in {"": Fraction(1), **_PREFIXES}.items()
        if word.startswith(prefix) and (not prefix or len(word) > len(prefix))
    ]


def _known(word: str) -> _Meaning | None:
    return _UNITS.get(word) or (_UNITS.get(word.lower()) if len(word) > 2 else None)
