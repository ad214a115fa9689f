"""Compiling the extractors that search text: regexes and `{value}` templates."""

import math
import re
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from autoimprove.spec.conversion import NAMES, is_unit
from autoimprove.spec.numbers import NUMBER

if TYPE_CHECKING:
    import regex

_ESCAPE_OR_CLASS = r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]"
_NUMERIC = r"(?:\\[d.+-]|0-9|[\[\].+*?,eE-]| (?=[^\[()]*\]))"
_NUMERIC_GROUP = re.compile(
    rf"{_ESCAPE_OR_CLASS}|(?P<open>\((?:\?P?<\w+>)?)(?P<body>(?:{_NUMERIC}|\((?:\?:)?{_NUMERIC}+\))+)\)"
)
_MOST_REPEATS = 100_000

# The parts of a regex's source that stand for a number, a gap, and what may be a unit: `ms`, `[mu]?s`, `(ms|s)`.
_A_NUMBER = r"(?:\\d|\\S|\[[^\]]*(?:\\d|0-9)[^\]]*\])[+*]\??(?:\)\??)*|(?<=\\d)\)|\(\x00\)"
_A_GAP = r"(?:(?:\\[st ]| |\[(?: |\\[st])+\])[*+?]?)*"
_LETTER = r"(?:[^\W\d_]|%|\\?/)"
_PIECE = rf"(?:{_LETTER}|\[{_LETTER}+\])\??"
_NAMED_UNIT = re.compile(
    rf"(?P<number>{_A_NUMBER})(?P<gap>{_A_GAP})"
    rf"(?P<unit>(?:{_PIECE}|\((?:\?:|\?P?<\w+>)?(?:{_PIECE}|\|)++\)\??)*+)(?![*+{{])"
)
_TWO_NUMBERS = re.compile(
    rf"(?:{_A_NUMBER}|\d|\}})(?=[\\ \[])(?>{_A_GAP})(?:\((?:\?P?<\w+>)?)?(?:\\[dS]|\[|\x00|\d)"
)
_NO_MINUTES = re.compile(rf"(?<![\w\\{{,-])0+(m|:)(?={_A_GAP}\()")
# What such a regex has to allow after a number, to match it in any unit, and when it outgrows a plain number.
_ANY_UNIT = (
    r"(?::\d[\d:.]*)?(?:[ \t]*(?:[kKMG] )?(?:[^\W\d]|[%/])++(?: ?\d[\d.]* ?(?:min|sec|ms|m|s)\b){0,3}?)?"
)
_OUTGROWN = r"(?::\d[\d:.]*|[kKMG]\b|(?:[hm]\d[\d.]*)+[ms]\b)?"


class Pattern(NamedTuple):
    written: "regex.Pattern[str]"
    # Its groups of digits match any number.
    completed: "regex.Pattern[str]"
    # Also, any unit may stand where it names one.
    any_unit: "regex.Pattern[str]"
    # The groups that may hold the amount, and the unit that it names after the first of them.
    groups: tuple[int, ...]
    unit: str
    # Whether it spells out commas itself.
    commas: bool
    # Whether it has two numbers with only a gap between them, so that `10 250` is no number with grouped digits.
    columns: bool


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
def compile_pattern(pattern: str) -> Pattern:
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

    def variant(source: str, otherwise: "regex.Pattern[str]") -> "regex.Pattern[str]":
        try:
            return regex.compile(source, regex.MULTILINE)
        except regex.error:
            return otherwise

    completed = variant(_NUMERIC_GROUP.sub(_widened, pattern), compiled)
    # A template's number is set aside, so that its own letters are not taken for units.
    source = pattern.replace(NUMBER, "\0")
    loose = _NAMED_UNIT.sub(_in_any_unit, _NO_MINUTES.sub(r"[0-9]+\1", source))
    named = [compiled.groupindex[name] for name in ("value", "score") if name in compiled.groupindex]
    captured = (found for found in _NAMED_UNIT.finditer(source) if found["number"].endswith(")"))
    return Pattern(
        compiled,
        completed,
        variant(_NUMERIC_GROUP.sub(_widened, loose).replace("\0", NUMBER), completed),
        tuple(named or range(1, compiled.groups + 1)),
        next((unit for found in captured if (unit := _unit_named(found["unit"]))), ""),
        "," in re.sub(_ESCAPE_OR_CLASS + r"|\{[0-9,]*\}", "", pattern),
        bool(_TWO_NUMBERS.search(source)),
    )


def _in_any_unit(found: re.Match[str]) -> str:
    rest = found["gap"] + found["unit"]
    if _unit_named(found["unit"]):
        return f"{found['number']}(?:{rest}(?![\\w/])|{_ANY_UNIT})"
    return found["number"] + _OUTGROWN * found["number"].endswith(")") + rest


def _unit_named(source: str) -> str:
    """A unit that this part of a regex matches."""
    import regex

    spellings = [re.sub(r"\\|\(\?:|[()?]", "", each) for each in source.split("|")]
    try:
        matches = regex.compile(source).fullmatch
    except regex.error:
        return ""
    return next((unit for unit in (*spellings, *NAMES) if is_unit(unit) and matches(unit)), "")


def _widened(found: re.Match[str]) -> str:
    """Let a group of digits match `-1` and `nan` too. Else an earlier line would win, unnoticed."""
    body = found["body"]
    if not body or not (r"\d" in body or "0-9" in body):
        return found[0]
    return rf"{found['open']}{body}|(?<![\w.)\]-]){NUMBER})"
