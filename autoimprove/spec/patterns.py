"""Extractors that search text: regexes and `{value}` templates."""

import math
import re
import time
from functools import lru_cache
from typing import TYPE_CHECKING

from autoimprove.spec.numbers import GROUPERS, NUMBER, number_at
from autoimprove.spec.reading import TIME_LIMIT_S, ScoreError

if TYPE_CHECKING:
    import regex

_ESCAPE_OR_CLASS = r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]"
_NUMERIC = r"(?:\\[d.+-]|0-9|[\[\].+*?,eE-])"
_NUMERIC_GROUP = re.compile(
    rf"{_ESCAPE_OR_CLASS}|(?P<open>\((?:\?P?<\w+>)?)(?P<body>(?:{_NUMERIC}|\((?:\?:)?{_NUMERIC}+\))+)\)"
)
_WITHIN_NUMBER = re.compile(rf"[.{GROUPERS}]?|\.?[eE][-+]?")
_MOST_REPEATS = 100_000


def template_pattern(template: str) -> str:
    """The regex for literal text around `{value}`. Padding may vary, and `loss` is not `val_loss`."""
    before, _, after = template.partition("{value}")
    if "{value}" in after:
        raise ValueError("{value} appears twice. Keep the one that stands for the score.")
    boundary = r"(?<!\w)" if re.match(r"\w", before) else ""
    left, right = (r"[ \t]+".join(map(re.escape, side.split())) for side in (before, after))
    padding = r"[ \t]*"
    return f"{boundary}{left and left + padding}({NUMBER}){right and padding + right}"


@lru_cache(maxsize=64)
def compile_pattern(pattern: str) -> "regex.Pattern[str]":
    """Raises ValueError unless it is a regex with a capture group."""
    import regex

    # The regex package unrolls counted repeats while compiling, which no timeout covers.
    if math.prod(max(1, int(n[:9])) for n in re.findall(r"\{([0-9]+)[,}]", pattern)) > _MOST_REPEATS:
        raise ValueError("the regex has repeat counts that are too large. Use + or * for them.")
    try:
        compiled = regex.compile(pattern, regex.MULTILINE)
    except Exception as error:  # Odd flags and deep nesting raise more kinds than regex.error.
        raise ValueError(f"the regex is not valid: {error}.") from None
    if not compiled.groups:
        raise ValueError("nothing marks the number. Put {value} or a capture group where it stands.")
    try:
        return regex.compile(_NUMERIC_GROUP.sub(_widened, pattern), regex.MULTILINE)
    except regex.error:
        return compiled


def _widened(found: re.Match[str]) -> str:
    """Let a group of digits match `-1` and `nan` too. Else an earlier line would win, unnoticed."""
    body = found["body"]
    if not body or not (r"\d" in body or "0-9" in body):
        return found[0]
    return rf"{found['open']}{body}|(?<![\w.)\]-]){NUMBER})"


def search(pattern: str, text: str, *, read: bool = True) -> tuple[float | None, int]:
    """The last match's number (if there is one, and `read` asks for it), and the number of matches."""
    compiled = compile_pattern(pattern)
    named = [compiled.groupindex[name] for name in ("value", "score") if name in compiled.groupindex]
    groups = named or range(1, compiled.groups + 1)
    deadline = time.monotonic() + TIME_LIMIT_S
    last, total = None, 0
    try:
        for match in compiled.finditer(text, timeout=TIME_LIMIT_S):
            if time.monotonic() > deadline:
                raise TimeoutError
            group = next((each for each in groups if (match[each] or "").strip("., \t")), None)
            if group is None:
                continue
            # `(\d+)` matches 6.05e-06 three times, yet it was printed once.
            total += not (last and _WITHIN_NUMBER.fullmatch(text, last[0][1], match.start(group)))
            last = match.span(group), match.span()
    except (TimeoutError, MemoryError):
        raise ScoreError(
            f"The pattern did not get through the output in {TIME_LIMIT_S:g} s. "
            "Start it with literal text, avoid nested repeats, or print less."
        ) from None
    if not (last and read):
        return None, total
    commas = "," in re.sub(_ESCAPE_OR_CLASS + r"|\{[0-9,]*\}", "", pattern)
    return number_at(text, *last, commas=commas), total
