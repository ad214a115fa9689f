"""Reading the score, and any other amount, from what a command printed."""

import contextlib
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial

from autoimprove.spec.amounts import Amount, amount_at, read_amount
from autoimprove.spec.conversion import UnitError, convert, is_counted
from autoimprove.spec.matching import search
from autoimprove.spec.model import LINES_CHANGED, METERS
from autoimprove.spec.numbers import NUMBER, join_groups, parse_number
from autoimprove.spec.patterns import compile_pattern, template_pattern
from autoimprove.spec.queries import query, query_fault
from autoimprove.spec.reading import Found, NoMatch, Notation, Reading, ScoreError, WrongUnit
from autoimprove.text import one_line, strip_escapes

__all__ = ["NoMatch", "Reading", "ScoreError", "check_extractor", "extract", "metric_amounts", "metrics"]

DEFAULT = "SCORE: {value}"
# The `pinned` form of a `SCORE: n` line. Unlike DEFAULT, it falls back on nothing.
SCORE_ONLY = "SCORE:{value}"
_MOST_METRICS = 100
_LONGEST = 2000
_LONGEST_ROW = 1000
_METRIC_NAME = re.compile(r"METRIC\s+([^\s=()]+)")
# Each form is found anywhere on a line: else text without a newline could hide the real score from the count.
_METRIC = re.compile(r"METRIC[ \t]+([^\s=]{1,200})[ \t]*=[ \t]*([^\s]*)")
_SCORE = re.compile(r"SCORE:[ \t]*([^\s]+)")
# A name may hold an equals sign, as in `sort[n=10]`.
_BENCH = re.compile(r"(?<!\w)BENCH[ \t]+(\S{1,200})[ \t]*=[ \t]*([^\s]*)")
_NUMBER = re.compile(NUMBER)

# Called with a stream's text and `read=`.
_Finder = Callable[..., Found]


def check_extractor(extractor: str | None) -> None:
    """Raise ValueError unless this is a valid value for `score`."""
    if extractor not in (None, DEFAULT, *METERS, LINES_CHANGED, "judge"):
        _finder(extractor or "")


def extract(extractor: str | None, stdout: str, stderr: str = "", like: Notation | None = None) -> Reading:
    """The amount in a run's output: stdout first, and the last match there. Raises ScoreError.

    `like` is how the baseline printed it. Without that, it stays in the unit that it has.
    """
    streams = plain_text(stdout), plain_text(stderr)
    shown = one_line(extractor or DEFAULT, 60)
    try:
        if extractor is None or extractor == DEFAULT:
            return _default(streams, like)
        if reading := _read(_finder(extractor, like), streams, like):
            return reading
    except UnitError as error:
        raise WrongUnit(f"Could not read `{shown}`: {error}, as the unchanged code printed it.") from None
    except ValueError as error:
        raise ScoreError(f"Could not read `{shown}`: {error}") from None
    raise NoMatch(f"Nothing in the output matches `{shown}`.")


def metrics(stdout: str, stderr: str = "") -> dict[str, float]:
    return {name: amount.value for name, amount in metric_amounts(stdout, stderr, {}).items()}


def metric_amounts(stdout: str, stderr: str, units: Mapping[str, str]) -> dict[str, Amount]:
    """Every `METRIC name=n` whose last value can be read, in its unit among `units`. Up to 100 names."""
    found: dict[str, Amount] = {}
    seen: set[str] = set()
    for text in map(plain_text, (stdout, stderr)):
        last: dict[str, re.Match[str]] = {}
        for line in _METRIC.finditer(join_groups(text)):
            if line[1] in last or (line[1] not in seen and len(last) + len(found) < _MOST_METRICS):
                last[line[1]] = line
        seen.update(last)
        for name, line in last.items():
            with contextlib.suppress(ValueError):
                amount = _labelled(line, 2)
                unit = units.get(name, amount.unit)
                found[name] = amount._replace(value=convert(amount.value, amount.unit, unit), unit=unit)
    return found


def bench_amounts(text: str) -> Iterator[tuple[str, Amount]]:
    """Each `BENCH name=value [unit]` whose value can be read. One that cannot counts as not reported."""
    for line in _BENCH.finditer(join_groups(text)):
        with contextlib.suppress(ValueError):
            yield line[1], _labelled(line, 2)


def short_lines(text: str) -> str:
    """Without lines that are too long to be a row of a report, and over which a pattern could take for ever."""
    return "\n".join(line if len(line) <= _LONGEST_ROW else "" for line in text.split("\n"))


def plain_text(text: str) -> str:
    return strip_escapes(text).replace("\r\n", "\n").replace("\r", "\n").removeprefix("\ufeff")


def _finder(extractor: str, like: Notation | None = None) -> _Finder:
    if len(extractor) > _LONGEST or "\0" in extractor:
        raise ValueError(f"an extractor is plain text of at most {_LONGEST} characters.")
    if extractor == SCORE_ONLY:
        return _score_lines
    if named := _METRIC_NAME.fullmatch(extractor.removesuffix("={value}")):
        return partial(_metric_lines, named[1])
    pattern = template_pattern(extractor) if "{value}" in extractor else extractor
    fault = None
    if pattern is extractor and extractor.startswith((".", "$")) and not (fault := query_fault(extractor)):
        return partial(query, extractor)
    try:
        compile_pattern(pattern)  # `.*took (\d+)` starts like jq, but can only be a regex.
    except ValueError as error:
        raise ValueError(fault or str(error)) from None
    return partial(search, pattern, like)


def _read(find: _Finder, streams: tuple[str, str], like: Notation | None) -> Reading | None:
    first = find(streams[0], read=True)
    # Until the baseline's line is known, one in the pattern's own unit is likelier to be the one meant.
    settled = first.value is not None and (like is not None or first.asked is None)
    try:
        second = find(streams[1], read=not settled)
    except ScoreError:
        if not settled or getattr(find, "func", None) is not query:
            raise
        second = Found()  # Broken JSON among the logs does not spoil the score.
    if not settled and second.value is not None and second.asked is None:
        first = Found(first.matches if first.value is None else 0)
    found = second if first.value is None else first
    if found.value is None:
        return None
    notation = found.notation
    if like and like.header and notation.header and like.header != notation.header:
        now, before = (", ".join(each.header) for each in (notation, like))
        raise UnitError(f"the table's header has `{now}`, which cannot be applied, in place of `{before}`")
    unit = like.unit if like else notation.unit if found.asked is None else found.asked
    return Reading(
        convert(found.value, notation.unit, unit),
        first.matches + second.matches,
        notation=replace(notation, unit=unit),
        printed=found.value,
    )


def _default(streams: tuple[str, str], like: Notation | None) -> Reading:
    names = list(dict.fromkeys(line[1] for text in streams for line in _METRIC.finditer(text)))
    forms: list[tuple[_Finder, str | None]] = [(_score_lines, SCORE_ONLY)]
    if len(names) == 1:
        forms.append((partial(_metric_lines, names[0]), f"METRIC {names[0]}"))
    for find, pinned in [*forms, (_bare, None)]:
        if find is _bare and names:
            break
        if reading := _read(find, streams, like):
            counted = [*(each for each, _ in forms), _bare]
            total = sum(each(text, read=False).matches for each in counted for text in streams)
            return replace(
                reading, matches=total, pinned=pinned, pinned_matches=reading.matches if pinned else None
            )
    if names:
        raise NoMatch(
            f"The output has several METRIC lines and no SCORE line. Choose one, as in "
            f"`score: METRIC {one_line(names[0], 60)}`."
        )
    raise NoMatch(
        "The output has no score. Print a line such as `SCORE: 12.5`, or set `score:` to what it prints."
    )


def _score_lines(text: str, *, read: bool) -> Found:
    best, best_rank, total = None, 0, 0
    for line in _SCORE.finditer(join_groups(text)):
        total += 1
        before = text[max(0, line.start() - 40) : line.start()].rpartition("\n")[2]
        # A line of its own beats `BEST SCORE: 3`, and `F1_SCORE: 3` is another number altogether.
        rank = 0 if re.match(r"\w", before[-1:]) else 1 if before.strip() else 2
        if rank and rank >= best_rank:
            best, best_rank = line, rank
    return _found(total, _labelled(best, 1)) if best and read else Found(total)


def _metric_lines(name: str, text: str, *, read: bool) -> Found:
    last, total = None, 0
    for line in _METRIC.finditer(join_groups(text)):
        if line[1] == name:
            last, total = line, total + 1
    return _found(total, _labelled(last, 2)) if last and read else Found(total)


def _bare(text: str, *, read: bool) -> Found:
    """Output that is one amount, but for any lines in the other default forms."""
    rest = _METRIC.sub("", _SCORE.sub("", join_groups(text))).strip()
    if _NUMBER.fullmatch(rest):
        return Found(1, parse_number(rest) if read else None)
    try:
        amount = read_amount(rest)
    except ValueError:
        return Found()
    return Found() if is_counted(amount.unit) else _found(1, amount) if read else Found(1)


def _found(matches: int, amount: Amount) -> Found:
    return Found(matches, amount.value, Notation(amount.unit))


def _labelled(line: re.Match[str], group: int) -> Amount:
    """The amount after a label."""
    text, (start, end) = line.string, line.span(group)
    number = _NUMBER.match(text, start + text.startswith("$", start)) if start < end else None
    if not number:
        return read_amount(line[group])
    return amount_at(text, number.span(), (line.start(), number.end()))
