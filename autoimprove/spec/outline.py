"""The title, sections and fields of an improve.md, each with the lines it came from."""

import difflib
import re
from dataclasses import dataclass, field, replace

from autoimprove.spec.blocks import Block, Fault, read_blocks
from autoimprove.spec.fields import BULLET, Field, field_line, read_field, refuse_near_field
from autoimprove.spec.keys import SECTIONS, find_key
from autoimprove.text import one_line

_HEADINGS = {name.lower(): name for name in (*SECTIONS, "Instructions")}
_LONGEST_LINE = 20_000


@dataclass
class Outline:
    title: Block | None = None
    headings: dict[str, Block] = field(default_factory=dict)
    fields: list[Field] = field(default_factory=list)
    instructions: str = ""


def read_outline(lines: list[str]) -> Outline:
    """Raises Fault for a line that is meant as a field but cannot be one."""
    outline = Outline()
    section: str | None = None
    body: list[Block] = []
    for block in read_blocks(lines):
        if "\0" in block.text:
            raise Fault(block.start, "this line holds a NUL character.", "Save the file as UTF-8 text.")
        if block.kind == "line" and len(block.text) > _LONGEST_LINE:
            message = f"this line is over {_LONGEST_LINE:,} characters long."
            raise Fault(block.start, message, "Break it up, or move a long command into a script.")
        block = _as_heading(block, lines)
        named = _section_name(block.text) if block.kind == "heading" else None
        # A subheading or a `# comment` does not end its section.
        minor = section and (block.level == 1 or block.level > outline.headings[section].level)
        if block.kind != "heading" or (minor and not named):
            if block.level != 1:
                body.append(block)
            continue
        outline.fields += _read_section(section, body)
        section, body = named, []
        if named:
            outline.headings[named] = block
        elif block.level == 1 and not outline.headings:
            if not outline.title or block.text.lower().startswith("autoimprove"):
                outline.title = block
        else:
            _refuse_mistyped_heading(block)
        if named == "Instructions":
            rest = lines[block.end :]
            outline.instructions = "\n".join(rest[1:] if rest and _underline(rest[0]) else rest).strip()
            return outline
    outline.fields += _read_section(section, body)
    return outline


def _section_name(text: str) -> str | None:
    name = re.sub(r"^[\W\d_]+|[\W_]+$", "", text[:80].partition("<!--")[0]).lower()
    return _HEADINGS.get(re.sub(r"^agent (?=instructions)|(?<=^instructions) (?:for |to |\().*", "", name))


def _underline(line: str) -> bool:
    return bool(re.fullmatch(r"={3,}|-{3,}", line.strip()))


def _as_heading(block: Block, lines: list[str]) -> Block:
    """`##Check`, `**Check**` and an underlined `Check` are headings too. An underlined field never is."""
    if block.kind != "line":
        return block
    text = block.text.strip()
    below = lines[block.end].strip() if block.end < len(lines) else ""
    if _section_name(text) and (text.startswith(("#", "**")) or _underline(below)):
        return replace(block, kind="heading", level=2)
    if re.match(r"#?autoimprove\s*:", text, re.IGNORECASE) and (text[0] == "#" or _underline(below)):
        return replace(block, kind="heading", text=text.lstrip("#"), level=1)
    return block


def _refuse_mistyped_heading(heading: Block) -> None:
    if close := difflib.get_close_matches(heading.text.lower(), _HEADINGS, n=1, cutoff=0.8):
        message = f"there is no section named `{one_line(heading.text)}`."
        raise Fault(heading.start, message, f"Did you mean `## {_HEADINGS[close[0]]}`?")


def _read_section(section: str | None, blocks: list[Block]) -> list[Field]:
    if section and len(blocks) == 1 and blocks[0].kind == "fence":  # The whole section, in a fence.
        numbered = enumerate(blocks[0].text.split("\n"), blocks[0].start + 1)
        blocks = [Block("line", text[:_LONGEST_LINE], at, at + 1) for at, text in numbered if text.strip()]
    fields = []
    position = 0
    while position < len(blocks):
        block = blocks[position]
        position += 1
        if block.kind != "line":
            continue
        name, text = field_line(block.text) or ("", "")
        key = find_key(name, section) if name else None
        if key and key.section == section:
            found, position = read_field(key, text, blocks, position)
            fields.append(found)
        elif key and not (name.istitle() and len(text.split()) > 2):  # Not "Goal: make it faster".
            message = (
                f"`{name}` is not a key of {section}." if section else f"`{name}` is outside its section."
            )
            raise Fault(block.start, message, f"Move it under the heading `## {key.section}`.")
        elif section and not key:
            refuse_near_field(section, block, BULLET.sub("", block.text).strip())
    return fields
