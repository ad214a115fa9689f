"""Writing fields that read back as exactly the values given."""

import re
from collections.abc import Sequence

from autoimprove.errors import SpecError
from autoimprove.spec.blocks import Fault, split_lines
from autoimprove.spec.grants import Grant
from autoimprove.spec.keys import SECTIONS, Key, find_key
from autoimprove.spec.model import Guard, Metric, MinGain, Spec
from autoimprove.spec.outline import Outline, read_outline
from autoimprove.spec.values import split_list
from autoimprove.text import duration

Value = str | float | bool | Sequence[str]


def texts_of(key: Key, spec: Spec) -> list[str]:
    """The key's values, as a person would write them. Empty if it has none."""
    value = key.value(spec)
    if value is None:
        return {"runs": ["auto"], "max-loss": ["off"]}.get(key.name, [])
    if key.repeatable:
        return [_text(key, each) for each in value]
    return [", ".join(_text(key, each) for each in value) if isinstance(value, tuple) else _text(key, value)]


def _text(key: Key, value: object) -> str:
    match value:
        case Guard() | Metric() | Grant():
            return value.text
        case MinGain():
            return f"{value.value:.15g}{'%' if value.percent else ''}"
        case bool():
            return str(value).lower()
        case float() if key.attribute.endswith("_s"):
            return duration(value)
        case float():
            form = {"cost": "${}", "price": "${}", "max-loss": "{}%"}.get(key.name, "{}")
            return form.format(f"{value:.15g}")
    return str(value)


def format_field(key: str, value: Value) -> str:
    """The lines of one field, with no final newline. For a list, give a sequence or comma-separated text."""
    known = _key(key)
    if isinstance(value, str):
        values = split_list(value) if known.is_list else [value]
    else:
        values = list(value) if isinstance(value, Sequence) else [str(value).lower()]
    if not any(each.strip() for each in values):
        return f"{known.name}:"
    if known.is_list:
        return _spelling(known, values)
    return "\n".join(_spelling(known, [each]) for each in values)


def with_field(text: str, key: str, value: Value) -> str:
    """`text` with one key set, and every other line as it was. `agent.timeout` names Agent's timeout."""
    known = _key(key)
    mark = "\ufeff" if text.startswith("\ufeff") else ""
    newline = "\r\n" if "\r\n" in text else "\n"
    try:
        outline = read_outline(split_lines(text))
    except Fault as fault:
        raise fault.in_file("improve.md") from None
    lines = re.findall(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", text.removeprefix(mark))
    written = format_field(key, value)
    old = [field for field in outline.fields if field.key == known]
    for field in reversed(old):
        del lines[field.start : field.end]
    at, written = (old[0].start, written) if old else _new_place(outline, known, lines, written)
    if at and not lines[at - 1].endswith(("\n", "\r")):
        lines[at - 1] += newline
    lines.insert(at, f"{written}\n".replace("\n", newline))
    return mark + "".join(lines)


def _key(name: str) -> Key:
    section, _, bare = name.rpartition(".")
    if not (key := find_key(bare, section.title())):
        raise ValueError(f"improve.md has no key named {name}.")
    return key


def _new_place(outline: Outline, key: Key, lines: list[str], written: str) -> tuple[int, str]:
    if ends := [field.end for field in outline.fields if field.key.section == key.section]:
        return ends[-1], written
    if heading := outline.headings.get(key.section):
        at = heading.end + (heading.end < len(lines) and lines[heading.end].startswith(("---", "===")))
        at += at < len(lines) and not lines[at].strip()
    else:
        later = (*SECTIONS[SECTIONS.index(key.section) :], "Instructions")
        starts = (outline.headings[name].start for name in later if name in outline.headings)
        at, written = min(starts, default=len(lines)), f"## {key.section}\n\n{written}"
    # Markdown's linters want a blank line on each side of a heading, and a project's tests may run one.
    above = "\n" if at and lines[at - 1].strip() else ""
    below = "\n" if at < len(lines) and lines[at].strip() else ""
    return at, f"{above}{written}{below}"


def _spelling(key: Key, values: list[str]) -> str:
    """The plainest spelling that the parser reads back unchanged."""
    fence = "`" * max(3, _longest_ticks("".join(values)) + 1)
    spellings = [
        f"{key.name}: {', '.join(values)}",
        f"{key.name}: {', '.join(map(_code_span, values))}",
        # Backticks around a whole list do not keep its commas, so a lone entry needs one after it.
        "\n".join([f"{key.name}:", *(f"- {_code_span(each)}," for each in values)]),
        "\n".join([f"{key.name}:", fence, *values, fence]),
    ]
    # A formatter of Markdown takes a pair of stars for emphasis, and rewrites them.
    for written in spellings[1:] if "".join(values).count("*") > 1 else spellings:
        if _reads_back(key, written) == [values]:
            return written
    raise SpecError(
        f"That value for `{key.name}` cannot be written in improve.md.", "Remove its control characters."
    )


def _reads_back(key: Key, written: str) -> list[list[str]]:
    try:
        # The extra line shows a value that would swallow whatever follows it.
        fields = read_outline(split_lines(f"## {key.section}\n{written}\nProse.")).fields
    except Fault:
        return []
    return [[value for _, value in field.values] for field in fields]


def _longest_ticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)


def _code_span(value: str) -> str:
    ticks = "`" * (_longest_ticks(value) + 1)
    padding = " " if value != value.strip("` ") else ""
    return f"{ticks}{padding}{value}{padding}{ticks}"
