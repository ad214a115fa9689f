"""Choosing the match of a pattern that holds the amount: the last, in whatever unit it is printed."""

import re
import time
from collections import deque
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from autoimprove.spec.amounts import Amount, amount_at
from autoimprove.spec.conversion import convertible, is_unit
from autoimprove.spec.headers import unit_above
from autoimprove.spec.numbers import GROUPERS, join_groups
from autoimprove.spec.patterns import Pattern, compile_pattern
from autoimprove.spec.reading import TIME_LIMIT_S, Found, Notation, ScoreError

if TYPE_CHECKING:
    import regex

# Earlier matches than these are only counted.
_MOST = 1000
_WITHIN_AMOUNT = re.compile(rf"[.{GROUPERS}:]?|\.?[eE][-+]?| ?(?:h|m|min) ?")
_TOKEN = re.compile(r"(?P<number>\d[\w.,:/]*)(?: (?P<unit>(?:[^\W\d]|/)+\b))?|[^\W\d]\w*")


@dataclass
class _Match:
    pattern: Pattern
    text: str
    capture: tuple[int, int]
    span: tuple[int, int]

    def amount(self) -> Amount:
        return amount_at(self.text, self.capture, self.span, commas=self.pattern.commas)

    @cached_property
    def readable(self) -> Amount | None:
        try:
            return self.amount()
        except ValueError:
            return None

    @cached_property
    def label(self) -> str:
        """The last words before it on its line, with `#` for each amount."""
        start = self.capture[0]
        line = self.text[max(0, start - 200) : start].rpartition("\n")[2]
        words = []
        for token in _TOKEN.finditer(line):
            if not token["number"]:
                words.append(token[0])
            elif token.end("number") < len(line):
                words += ["#", token["unit"]] if token["unit"] and not is_unit(token["unit"]) else ["#"]
        return " ".join(words[-3:])

    def fits(self, compiled: "regex.Pattern[str]") -> bool:
        return bool(compiled.match(self.text, self.span[0], timeout=TIME_LIMIT_S))

    def converts_to(self, unit: str) -> bool:
        return bool(self.readable and convertible(self.readable.unit, unit))


def search(source: str, like: Notation | None, text: str, *, read: bool = True) -> Found:
    """The last match's amount (if there is one, and `read` asks for it), and the number of matches."""
    pattern = compile_pattern(source)
    if not (pattern.columns or (like and like.label.endswith("#"))):
        text = join_groups(text)
    try:
        matches, total = _scan(pattern, pattern.completed, text)
        own = _without_other_kinds(matches, like)
        others = _in_other_units(pattern, text, own)
    except (TimeoutError, MemoryError):
        raise ScoreError(
            f"The pattern did not get through the output in {TIME_LIMIT_S:g} s. "
            "Start it with literal text, avoid nested repeats, or print less."
        ) from None
    last = own[-1] if own else None
    unit = like.unit if like else last.readable.unit if last and last.readable else pattern.unit
    meant = _meant(others, last, like, unit)
    total += len(own) - len(matches) + sum(each.converts_to(unit) for each in meant)
    chosen = max([*own[-1:], *meant[-1:]], key=lambda each: each.capture, default=None)
    if not (chosen and read):
        return Found(total)
    amount = chosen.amount()
    after_a_number = re.fullmatch(r"\d ", text[max(0, amount.start - 2) : amount.start])
    if like and after_a_number and like.label != chosen.label == " ".join([*like.label.split(), "#"][-3:]):
        raise ScoreError(
            "The amount follows another number, which may have been read as part of it on the unchanged code. "
            "Spell out in the pattern what comes before the amount."
        )
    printed, header = (amount.unit, ()) if amount.unit else unit_above(text, amount.start)
    followed = bool(others) and others[-1].capture > chosen.capture
    notation = Notation(printed, chosen.label, followed, header)
    return Found(max(total, 1), amount.value, notation, None if chosen is last else unit)


def _scan(pattern: Pattern, compiled: "regex.Pattern[str]", text: str) -> tuple[list[_Match], int]:
    """The last matches, one for each amount, and how many there are in all."""
    deadline = time.monotonic() + TIME_LIMIT_S
    spans: deque[tuple[tuple[int, int], tuple[int, int]]] = deque(maxlen=_MOST)
    total = 0
    for match in compiled.finditer(text, timeout=TIME_LIMIT_S):
        if time.monotonic() > deadline:
            raise TimeoutError
        group = next((each for each in pattern.groups if (match[each] or "").strip("., \t")), None)
        if group is None:
            continue
        # `(\d+)` matches 6.05e-06 three times, yet it was printed once.
        if spans and _WITHIN_AMOUNT.fullmatch(text, spans[-1][0][1], match.start(group)):
            spans.pop()
        else:
            total += 1
        spans.append((match.span(group), match.span()))
    return [_Match(pattern, text, *each) for each in spans], total


def _without_other_kinds(matches: list[_Match], like: Notation | None) -> list[_Match]:
    """Without such as criterion's `time: [-1.2%`, which `time: \\[([\\d.]+)` as written does not match."""
    written = [each.fits(each.pattern.written) for each in matches]
    last = next((each for each, fits in zip(matches[::-1], written[::-1], strict=True) if fits), None)
    unit = like.unit if like else last.readable.unit if last and last.readable else None
    return [
        each
        for each, fits in zip(matches, written, strict=True)
        if fits
        or unit is None
        or not (each.readable and is_unit(each.readable.unit))
        or each.converts_to(unit)
    ]


def _in_other_units(pattern: Pattern, text: str, own: list[_Match]) -> list[_Match]:
    """The amounts that would match, but for their unit."""
    if pattern.any_unit.pattern == pattern.completed.pattern:
        return []
    others = [each for each in _scan(pattern, pattern.any_unit, text)[0] if not each.fits(pattern.completed)]
    # `([\d.]+)s` as written matches the end of 1m3.2s.
    taken = {each.readable.start for each in own if each.readable} if others else set()
    return [each for each in others if not (each.readable and each.readable.start in taken)]


def _meant(others: list[_Match], last: _Match | None, like: Notation | None, unit: str) -> list[_Match]:
    """Those on the kind of line that the pattern is for. `{value} ms` is not for `Done in 3 s`."""
    if like is None and last is None:
        others = [each for each in others if each.converts_to(unit)]
        return others if len({each.label for each in others}) == 1 else []
    labels = {each.label for each in (like, last) if each}
    if like and not like.followed:
        # Nothing came after the baseline's amount. So if its line is not the last match, it has moved on.
        moved = last and last.label != like.label
        return [each for each in others if each.label in labels or (moved and each.converts_to(unit))]
    return [each for each in others if each.label in labels and each.converts_to(unit)]
