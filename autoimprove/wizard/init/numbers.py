"""The numbers in a command's output, each with an extractor that is known to read it."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import regex

from autoimprove.spec.extract import ScoreError, extract
from autoimprove.spec.goal import Goal
from autoimprove.text import one_line, strip_escapes
from autoimprove.wizard.init.tools import TOOLS, Tool

# Not part of a name, a version, a date or a time of day.
_NUMBER = re.compile(
    r"(?<![\w.,/-])(?<!\d:)-?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?(?:[eE][-+]?\d+)?(?![\d_]|[.,:/-]\d|m\d)"
)
_UNIT = re.compile(r" ?(?:%|(?:\w+/\w+|[nµμum]?s|sec(?:ond)?s?|min|[kKMG]i?B|B|bytes)\b)")
_MOST_LINES = 200
_LONGEST_LINE = 300
_MOST_JSON_NUMBERS = 40
_MOST_RESULTS = 20


@dataclass(frozen=True)
class Number:
    value: float
    # The words that say what it is, if any, and the whole line for showing it.
    label: str
    line: str
    extractor: str
    # The tool whose result it is, if that is a known one.
    tool: Tool | None = None
    # Which way is better, where that needs no question.
    goal: Goal | None = None


def find_numbers(stdout: str, stderr: str) -> list[Number]:
    """In the order printed, and then known tools' results. Of a line that repeats, the last counts."""
    stdout, stderr = strip_escapes(stdout), strip_escapes(stderr)
    text = f"{stdout}\n{stderr}".replace("\r", "\n")
    document, prose = _split_json(text)
    lines = [line for line in prose.splitlines() if len(line) <= _LONGEST_LINE][-50 * _MOST_LINES :]
    tools = [tool for tool in TOOLS if any(map(re.compile(tool.sign).search, lines))]
    results = [each for tool in tools for each in _results(tool, lines)]
    # A progress bar's own counts and rates measure nothing.
    bars = [re.compile(tool.sign) for tool in tools if tool.goal is None]
    others = [line for line in lines if re.search(r"\d", line) and not any(bar.search(line) for bar in bars)]
    found: dict[str, Number] = {}
    for candidate in (*list(_in_json(document, ""))[:_MOST_JSON_NUMBERS], *_in_text(others), *results):
        try:
            value = extract(candidate.extractor, stdout, stderr).value
        except ScoreError:
            continue
        if candidate.tool or value == candidate.value:
            found[candidate.extractor] = replace(candidate, value=value)
    known = {(each.line, each.value) for each in found.values() if each.tool}
    return [each for each in found.values() if each.tool or (each.line, each.value) not in known]


def _results(tool: Tool, lines: list[str]) -> Iterator[Number]:
    """One for each name. The values are left for the extractors to read."""
    text = "\n".join(line for line in lines if tool.goal or re.search(tool.sign, line))
    latest = {
        match.groupdict().get("name", ""): match
        for match in regex.finditer(tool.result, text, regex.MULTILINE)
    }
    for name, match in list(latest.items())[:_MOST_RESULTS]:
        before, after = re.split(r"\(\?P<name>[^()]*\)|$", tool.result)[:2]
        line = text[: match.end()].rpartition("\n")[2] + text[match.end() :].partition("\n")[0]
        shown = line if tool.goal else f"{name}, as {tool.name} last showed it"
        if name not in shown:
            shown = f"{name} {line.strip()}"
        yield Number(0, name, one_line(shown, 90), before + _escaped(name) + after, tool)


def _split_json(text: str) -> tuple[Any, str]:
    """The last JSON document that starts a line, and the text around it."""
    for start in reversed(list(re.finditer(r"(?m)^(\{|\[\s*\{)", text))[-20:]):
        try:
            document, end = json.JSONDecoder().raw_decode(text, start.start())
        except (ValueError, RecursionError):
            continue
        return document, text[: start.start()] + text[end:]
    return None, text


def _in_json(value: Any, path: str) -> Iterator[Number]:
    if isinstance(value, dict):
        for key, child in value.items():
            plain = key.isidentifier() and key.isascii()
            yield from _in_json(child, f"{path}.{key if plain else json.dumps(key)}")
    elif isinstance(value, list):
        # A list of bare numbers is raw samples.
        for index, child in enumerate(value[:5]):
            if isinstance(child, dict):
                yield from _in_json(child, f"{path or '.'}[{index}]")
    elif isinstance(value, int | float) and not isinstance(value, bool):
        yield Number(value, path, one_line(path), path)


def _in_text(lines: list[str]) -> Iterator[Number]:
    alike: dict[str, list[str]] = defaultdict(list)
    for line in lines:
        alike[_shape(line)].append(line)
    text = "\n".join(lines)
    for repeats in list(alike.values())[-_MOST_LINES:]:
        line = repeats[-1]
        shown = one_line(line, 90)
        if timed := re.fullmatch(r"(user|sys)\s+(\d+)m([\d.]+)s", line):
            yield Number(60 * int(timed[2]) + float(timed[3]), timed[1], shown, rf"^{timed[1]}\s+([\d.]+)")
        for match in _NUMBER.finditer(line):
            value = float(match[0].replace(",", ""))
            if metric := re.match(r"METRIC +([^\s=]+) *= *$", line[: match.start()]):
                yield Number(value, metric[1], shown, f"METRIC {metric[1]}")
            elif line[: match.start()].strip() == "SCORE:" or text.strip() == match[0]:
                yield Number(value, "", shown, "SCORE: {value}")
            elif line[: match.start()].rstrip().endswith(("±", "+/-")):
                continue  # A margin of error is nobody's score.
            elif pattern := _pattern(line, match, text, len(repeats)):
                yield Number(value, _label(line, match), shown, pattern)


def _shape(line: str) -> str:
    return " ".join(_NUMBER.sub("0", line).split())


def _label(line: str, match: re.Match[str]) -> str:
    before = _NUMBER.split(line[: match.start()])[-1]
    unit = _UNIT.match(line, match.end())
    # After another number, the text starts with that number's unit.
    if before != line[: match.start()] and (earlier := _UNIT.match(before)):
        before = before[earlier.end() :]
    # Earlier clauses are about something else.
    before = next((part for part in reversed(re.split(r"[,;|] ", before)) if re.search(r"[^\W\d]", part)), "")
    return f"{before.strip()} {unit[0].strip() if unit else ''}".strip()


def _pattern(line: str, match: re.Match[str], text: str, repeats: int) -> str | None:
    """The shortest regex that finds this number on lines of this shape, and nothing else."""
    # The unit stays in, so that a switch from ms to s is an error and not a thousandfold gain.
    after = _UNIT.match(line, match.end())
    words = line[: match.start()]
    if not re.search(r"[^\W\d]", words):
        after = after or re.compile(r" ?[^\W\d]+").match(line, match.end())
    digits = r"[\d.e+-]" if "e" in match[0].lower() else r"[\d.,]" if after else r"[\d.]"
    sign = "" if after and match[0][0] != "-" else "-?"
    tail = f"({sign}{digits}+){_loosely(after[0]) if after else ''}"
    starts = [word.start() for word in re.finditer(r"(?<![\w.])[^\W\d]", words)]
    heads = [rf"\b{_loosely(words[start:])}" for start in reversed(starts)]
    heads += [rf"(?m)^\s*{_loosely(words.lstrip())}"]
    return next((head + tail for head in heads if len(re.findall(head + tail, text)) == repeats), None)


def _loosely(text: str) -> str:
    """A regex for the text that allows other numbers and other spacing."""
    # Go puts the number of cores after a benchmark's name.
    parts = re.split(rf"{_NUMBER.pattern}|(?<=\w)-\d+(?=\s)", text)
    return r"[-+\d.,e]+".join(map(_escaped, parts))


def _escaped(text: str) -> str:
    return re.sub(r"\s+", r"\\s+", re.sub(r"[\\.^$*+?{}\[\]|()]", r"\\\g<0>", text))
