"""One `key: value` field, with whatever continues it on later lines, and telling fields from prose."""

import difflib
import re
import textwrap
from dataclasses import dataclass
from functools import lru_cache

from autoimprove.spec.blocks import Block, Fault
from autoimprove.spec.keys import KEYS, Key, find_key, normalise
from autoimprove.spec.values import read_values, without_comment

BULLET = re.compile(r"^\s*(?:[-*+•]|[0-9]{1,3}[.)])\s+(?:\[[ xX]\]\s+)?")
_WORD = r"[A-Za-z0-9]{1,30}"
_NAME = rf"(?P<name>(?=[A-Za-z]){_WORD}(?:(?:[-_ \u2010-\u2013]|\\_){_WORD}){{0,2}}(?:[-_]{_WORD}){{0,5}})"
_FIELD = re.compile(rf"(?P<mark>\*\*|__|[*_`]|){_NAME}(?:\s*[:：](?P=mark)|(?P=mark)\s*[:：])(?P<value>.*)")
_NO_COLON = re.compile(rf"\|?\s*{_NAME}(?:\s*[=|].+|\s+[$0-9]\S*)")
_REMARKS = {
    "note",
    "notes",
    "nb",
    "todo",
    "fixme",
    "tip",
    "hint",
    "warning",
    "important",
    "example",
    "see",
    "why",
}
_BLOCK_MARKS = ("|", "|-")
_LITERAL = re.compile(r"""`[^`]*`|"[^"]*"|'[^']*'""")
_NEXT_KEY = re.compile(r"(?P<gap>[|;,·]\s*|\s)\**(?P<name>[A-Za-z][\w-]{0,20})\**:\**(?=(?P<value>.{0,40}))")


@dataclass(frozen=True)
class Field:
    key: Key
    # Each value with its line.
    values: list[tuple[int, str]]
    start: int
    end: int


def field_line(line: str) -> tuple[str, str] | None:
    """The name and the text after it, if the line has the shape of a field."""
    found = _FIELD.fullmatch(BULLET.sub("", line).strip())
    return (found["name"].replace("\\", ""), found["value"]) if found else None


def value_fault(key: Key, line: int, error: ValueError) -> Fault:
    return Fault(line, f"{key.name}: {error}", f"For example: `{key.name}: {key.example}`")


def read_field(key: Key, text: str, blocks: list[Block], position: int) -> tuple[Field, int]:
    """The field on the line before `position`, and the position after its last block."""
    head = blocks[position - 1]
    if text.strip() in (">", ">-"):
        remedy = "Put the value after the colon, or in a fenced block below it."
        raise Fault(head.start, f"`{key.name}: {text.strip()}` is YAML, and has no meaning here.", remedy)
    _refuse_second_key(key, head.start, text)
    values = [] if text.strip() in _BLOCK_MARKS else _values(key, head.start, text)
    if not values and position < len(blocks) and blocks[position].kind == "fence":
        fence = blocks[position]
        return Field(key, _fenced(key, fence), head.start, fence.end), position + 1
    end = position
    while end < len(blocks) and _continues(key, head, blocks[end - 1], blocks[end], empty=not values):
        end += 1
    below = blocks[position:end]
    if below and key.kind == "command" and (values or not BULLET.match(below[0].text)):
        script = [value for _, value in values] + [block.text for block in below]
        values = [(head.start, textwrap.dedent("\n".join(script)).strip())]
    else:
        values += [each for block in below for each in _values(key, block.start, BULLET.sub("", block.text))]
    return Field(key, values, head.start, blocks[end - 1].end), end


def _refuse_second_key(key: Key, line: int, text: str) -> None:
    """Raise Fault for `budget: 2h | stale: 10`, where the second key would become part of the first's value."""
    try:
        text = without_comment(text.strip(), key.kind)
    except ValueError:
        return  # Reading the value reports it.
    masked = _LITERAL.sub(lambda found: "\0" * len(found[0]), text)
    others = [
        (found, other)
        for found in _NEXT_KEY.finditer(masked)
        if (other := find_key(found["name"], key.section)) and _is_second_key(key, other, found)
    ]
    if not others:
        return
    starts, ends = [0, *(found.end() for found, _ in others)], [*(found.start() for found, _ in others), None]
    lines = [
        f"\n  {each.name}: {text[start:end].strip()}"
        + (f"  # under ## {each.section}" if each.section != key.section else "")
        for each, start, end in zip((key, *(other for _, other in others)), starts, ends, strict=True)
    ]
    message = f"`{key.name}` and `{others[0][1].name}` are on one line."
    raise Fault(line, message, f"Give each key a line of its own:{''.join(lines)}")


def _is_second_key(key: Key, other: Key, found: re.Match[str]) -> bool:
    """Commands, patterns and phrases may well hold a word such as `cost:` of their own."""
    if key.kind in ("word", "names"):
        return key.kind == "word" or found["value"].startswith(" ")
    if other.name == "goal" and re.match(r"\s*(lower|higher|pass)\b", found["value"]):
        return key.kind != "command" or bool(found["gap"].strip())
    if key.kind == "grants" and other.kind == "grants":
        return True
    if key.kind in ("paths", "grants"):
        return other.section == key.section or found["gap"][0] in "|;"
    return key.kind == "command" and found["gap"][0] in "|;" and found["value"].startswith(" ")


def _values(key: Key, line: int, text: str) -> list[tuple[int, str]]:
    try:
        return [(line, value) for value in read_values(key, text)]
    except ValueError as error:
        raise value_fault(key, line, error) from None


def _fenced(key: Key, fence: Block) -> list[tuple[int, str]]:
    lines = [(at, text) for at, text in enumerate(fence.text.split("\n"), fence.start + 1) if text.strip()]
    if key.kind == "command":
        return [(fence.start + 1, fence.text)] if lines else []
    return lines if key.kind == "pattern" else [each for at, text in lines for each in _values(key, at, text)]


def _continues(key: Key, head: Block, previous: Block, block: Block, *, empty: bool) -> bool:
    if block.kind != "line":
        return False
    deeper, adjacent = block.indent > head.indent, block.start == previous.end
    named = field_line(block.text)
    other = find_key(named[0], key.section) if named else None
    is_field = other is not None and (other.section == key.section or key.kind != "pattern")
    if BULLET.match(block.text):
        if previous is not head and block.indent < previous.indent:
            return False
        nested = deeper or not (BULLET.match(head.text) or is_field)
        return nested and (empty or (adjacent and key.repeatable and not is_field))
    if is_field or re.fullmatch(r"[-=*_ ]{3,}", block.text.strip()):
        return False
    if empty:
        return (deeper and (adjacent or not BULLET.match(previous.text))) or (adjacent and previous is head)
    if key.kind == "command":
        unfinished = previous.text.rstrip().endswith(("\\", "&&", "|"))
        goes_on = block.text.lstrip().startswith(("-", "&&", "|"))
        if adjacent and deeper and goes_on and not unfinished:
            message = f"this line seems to continue `{key.name}`, but bash would not read it that way."
            raise Fault(block.start, message, "End the line above with a backslash, or join the two.")
        return adjacent and unfinished
    return adjacent and key.is_list and previous.text.rstrip().endswith(",")


def refuse_near_field(section: str, block: Block, text: str) -> None:
    """Raise Fault for a line that is no field, yet looks more like a mistyped one than like prose."""
    if (bare := _NO_COLON.fullmatch(text[:200])) and (key := find_key(bare["name"], section)):
        raise Fault(
            block.start, f"`{key.name}` has no colon after it.", f"Write `{key.name}: {key.example}`."
        )
    if (quoted := re.fullmatch(r">\s*([a-z_-]+): \S+", text)) and find_key(quoted[1], section):
        raise Fault(block.start, f"`{quoted[1]}` is in a quotation.", "Remove the >, or use # for a remark.")
    name, value = field_line(text) or ("", "")
    if not name or name.lower() in _REMARKS or value.startswith("//"):
        return
    words = len(value.split())
    if " " in name:
        meant = bool(_nearest(name, 0.85)) or (name.islower() and words == 1)
    else:
        meant = not name.istitle() or 0 < words < 3 or bool(_nearest(name, 0.75))
    if meant:
        known = ", ".join(key.name for key in KEYS if key.section == section)
        remedy = f"The keys of {section} are {known}. For a remark, start the line with #."
        if close := find_key(_nearest(name, 0.6), section):
            remedy = (
                f"Did you mean `{close.name}`{f', under ## {close.section}' * (close.section != section)}?"
            )
        raise Fault(block.start, f"unknown key `{name}`.", remedy)


@lru_cache(maxsize=256)
def _nearest(name: str, cutoff: float) -> str:
    names = [key.name for key in KEYS]
    return "".join(difflib.get_close_matches(normalise(name), names, n=1, cutoff=cutoff))
