"""Reading a loop file: four `Name: value` lines, a few optional ones, and any prose for the agent."""

import difflib
import re
import shlex
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from autoimprove.errors import SpecError, UsageError
from autoimprove.extras.loops.definition import TRIGGERS, Definition
from autoimprove.spec.blocks import Fault, split_lines
from autoimprove.spec.fields import field_line, value_fault
from autoimprove.spec.keys import KEYS, Key, choice, normalise
from autoimprove.spec.parser import read_spec_text
from autoimprove.spec.units import parse_cost, parse_count, parse_duration
from autoimprove.spec.values import read_values
from autoimprove.text import printable


def _remote(text: str) -> str:
    if not re.fullmatch(r"\w[\w./-]*", text):
        raise ValueError("it is the name of a git remote.")
    return text


_key = partial(Key, "Loop")
_COMMAND = _key("Between iterations run", "command", "command", "mypy src")
_AS_IN_CHECK = [key for key in KEYS if key.section == "Check" and key.name in ("allow", "sandbox")]
_KEYS = {
    normalise(key.name): key
    for key in (
        _key("Goal", "goal", "word", "the type checker is clean"),
        _key("Max iterations", "rounds", "word", "8", lambda text: parse_count(text.removesuffix("."))),
        _COMMAND,
        _key("Exit when", "exit_when", "word", "mypy reports no errors"),
        _key("Max cost", "cost_usd", "word", "$5", parse_cost),
        _key("Max time", "budget_s", "word", "1h", parse_duration),
        _key("Timeout", "timeout_s", "word", "5m", parse_duration),
        _key("Scope", "scope", "paths", "src/"),
        _key("Protect", "protect", "paths", "src/generated/"),
        _key("Setup", "setup", "command", "npm ci"),
        *(replace(key, section="Loop", name=key.name.title()) for key in _AS_IN_CHECK),
        _key("Provider", "provider", "word", "claude"),
        _key("Agent command", "agent_command", "command", "./my-agent.sh"),
        _key("On", "trigger", "word", "pre-commit", choice(*TRIGGERS)),
        _key("Push to", "remote", "word", "origin", _remote),
    )
}
# A limit under another name must not pass for prose, and so go unenforced.
_MEANT = {
    **dict.fromkeys(("rounds", "iterations", "max-rounds", "max-tries"), "max-iterations"),
    **dict.fromkeys(("run", "command", "test", "check"), "between-iterations-run"),
    **dict.fromkeys(("exclude", "test-files"), "protect"),
    "cost": "max-cost",
    "budget": "max-time",
    "files": "scope",
    "agent": "provider",
}
_PROSE = ("goal", "exit_when")
_FENCE = re.compile(r"\s*(`{3,}|~{3,})[\w ]*")
_CHANGE_HEADING = re.compile(r"(?im)^##\s*change\s*$")
_LEAD_IN = re.compile(r"^\s*(?:>\s*)*")


def load_definition(path: Path) -> Definition:
    """Raises SpecError, whose message starts with `FILE:LINE:`."""
    text = read_spec_text(path)
    if _CHANGE_HEADING.search(text):
        raise SpecError(f"{path.name}:1: this is an improve.md.", f"Run it with `autoimprove {path}`.")
    try:
        return Definition(path.stem, path, **_read(text))
    except Fault as fault:
        raise fault.in_file(path.name) from None


def refuse_loop_file(path: Path | None) -> None:
    """Raise UsageError if a file that should be an improve.md is meant as a loop, whatever its faults."""
    text = read_spec_text(path) if path and path.is_file() else ""
    if re.search(r"(?im)^\W*between\W+iterations\W+run", text) and not _CHANGE_HEADING.search(text):
        remedy = f"Run it with `autoimprove loop {shlex.quote(str(path))}`."
        raise UsageError(f"{path} is a closed loop, not an improve.md.", remedy)


def _read(text: str) -> dict[str, Any]:
    text = "\n".join(map(printable, split_lines(text)))
    uncommented = re.sub(r"(?ms)^[ \t]*<!--.*?-->", lambda found: "\n" * found[0].count("\n"), text)
    lines = [_heading_as_field(line) for line in uncommented.split("\n")]
    values: dict[str, Any] = {}
    notes: list[str] = []
    at = 0
    while at < len(lines):
        line, start, at = lines[at], at, at + 1
        if re.fullmatch(r"(?i)[#*\s]*instructions[:*\s]*", line):
            notes += lines[at:]
            break
        if not (field := _field(line, start)):
            notes += [] if _FENCE.fullmatch(line) or line.lstrip().startswith("#") else [line]
            continue
        key, first = field
        more = list(_continuation(key, first, lines, at))
        at += len(more)
        _store(values, key, start, [first, *more])
    if "command" not in values:
        raise Fault(0, "no line says which command must pass.", f"Add `{_COMMAND.name}: {_COMMAND.example}`.")
    return {**values, "notes": "\n".join(notes).strip()}


def _heading_as_field(line: str) -> str:
    heading = re.fullmatch(r"#{2,}\s+([\w ]+?):?\s*", line)
    return f"{heading[1]}:" if heading and normalise(heading[1]) in _KEYS else line


def _field(line: str, number: int) -> tuple[Key, str] | None:
    tidy = re.sub(
        r"^[^:：]+", lambda name: re.sub(r"(?<=[A-Za-z])[\s,.]+(?=\w)", " ", name[0]), _LEAD_IN.sub("", line)
    )
    if not (named := field_line(tidy)):
        bare = re.fullmatch(r"(?i)\W*(max[\s_-]+(?:iterations|cost|time))\s*[=\s]\s*\$?\d.{0,12}", line)
        if bare:
            key = _KEYS[normalise(bare[1])]
            raise Fault(number, f"`{key.name}` has no colon after it.", f"Write `{key.name}: {key.example}`.")
        return None
    name = normalise(named[0])
    if name in _KEYS:
        return _KEYS[name], named[1]
    if meant := _MEANT.get(name) or "".join(difflib.get_close_matches(name, _KEYS, n=1, cutoff=0.78)):
        raise Fault(number, f"unknown line `{named[0]}`.", f"Did you mean `{_KEYS[meant].name}`?")
    return None


def _continuation(key: Key, first: str, lines: list[str], at: int) -> Iterator[str]:
    """The later lines of a value: a fenced block or a list under its name, or the rest of a command."""
    rest = lines[at:]
    opening = next((index for index, line in enumerate(rest) if line.strip()), 0)
    if not first.strip() and rest and _FENCE.fullmatch(rest[opening]):
        ends = (index for index in range(opening + 1, len(rest)) if _FENCE.fullmatch(rest[index]))
        if (closing := next(ends, None)) is None:
            raise Fault(at + opening, "this fenced block never ends.", "Close it with ```.")
        yield from rest[: closing + 1]
        return
    previous = first
    for offset, line in enumerate(rest):
        unfinished = key.kind == "command" and previous.rstrip().endswith(("\\", "&&", "|"))
        below = not first.strip() and (offset == opening or re.match(r"\s|[-*+] ", line))
        if offset < opening and not first.strip():
            yield line
            continue
        if (
            not line.strip()
            or _FENCE.fullmatch(line)
            or not (unfinished or below)
            or _field(line, at + offset)
        ):
            return
        yield (previous := line)


def _store(values: dict[str, Any], key: Key, line: int, texts: list[str]) -> None:
    fenced = bool(_FENCE.fullmatch(texts[-1]))
    texts = [text for text in texts if text.strip() and not _FENCE.fullmatch(text)]
    texts = (
        texts if fenced or (len(texts) > 1 and key.kind == "command") else [_unlisted(text) for text in texts]
    )
    if key.attribute in values and not key.repeatable:
        raise Fault(line, f"`{key.name}` is given twice.", "Keep one. Commands can be joined with &&.")
    try:
        if key.attribute in _PROSE:
            found = [" ".join(" ".join(texts).split())] if texts else []
        elif key.kind == "command" and (fenced or len(texts) > 1):
            found = [_script(texts, fenced)] if texts else []
        else:
            found = [key.read(value) for text in texts for value in read_values(key, text)]
        if not found or (len(found) > 1 and not key.repeatable):
            raise ValueError("it takes one value." if found else "it has no value.")
    except ValueError as error:
        raise value_fault(key, line, error) from None
    values[key.attribute] = (*values.get(key.attribute, ()), *found) if key.repeatable else found[0]


def _unlisted(text: str) -> str:
    return re.sub(r"^\s*[-*+] +", "", text)


def _script(lines: list[str], fenced: bool) -> str:
    """Several commands as one, which fails if any of them does."""
    if not fenced and all(_unlisted(line) != line for line in lines):
        return " && ".join(value for line in lines for value in read_values(_COMMAND, _unlisted(line)))
    joined = all(line.rstrip().endswith(("\\", "&&", "|")) for line in lines[:-1])
    # In a plain script only the last line's status would count.
    return ("" if joined else "set -e\n") + "\n".join(lines).strip()
