"""`CASE id=value free text`: one case of an eval."""

import math
import re
from collections import defaultdict
from statistics import fmean
from typing import NamedTuple

from autoimprove.text import one_line, strip_escapes

MOST_CASES = 20_000
_LONGEST_TEXT = 300
_CASE = re.compile(r"(?<![\w-])CASE[ \t]+([^\s=]{1,200})[ \t]*=[ \t]*(\S+)[ \t]*([^\r\n]*)")
_WORDS = {"true": 1.0, "false": 0.0}


class Cases(NamedTuple):
    # By id. A case that is reported more than once has the mean of its values.
    values: dict[str, float]
    texts: dict[str, str]
    repeated: tuple[str, ...] = ()


NO_CASES = Cases({}, {})


def read_cases(stdout: str, stderr: str) -> Cases:
    """A line whose value is no finite number reports nothing. Raises ValueError if there are too many."""
    values: dict[str, list[float]] = defaultdict(list)
    texts = {}
    for stream in (stdout, stderr):
        for name, written, text in _CASE.findall(strip_escapes(stream)) if "CASE" in stream else ():
            if (value := _value(written.rstrip(",;:"))) is not None:
                values[name].append(value)
                texts[name] = one_line(text, _LONGEST_TEXT)
        if len(values) > MOST_CASES:
            raise ValueError(f"it reports more than {MOST_CASES:,} cases")
    repeated = tuple(name for name, each in values.items() if each[1:])
    return Cases({name: fmean(each) for name, each in values.items()}, texts, repeated)


def _value(written: str) -> float | None:
    try:
        value = float(written)
    except ValueError:
        return _WORDS.get(written.lower())
    return value if math.isfinite(value) and abs(value) < 1e100 else None
