"""The block structure of improve.md: headings, fences, comments and lines, each with its place.

mistune says where a block starts and ends. What is in it comes from the source, since Markdown's inline
rules would turn `__init__` into bold, and its paragraphs would turn fields above `---` into a heading.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from autoimprove.errors import SpecError


@dataclass(eq=False)
class Fault(Exception):
    """Something wrong on a line, counted from 0."""

    line: int
    message: str
    remedy: str

    def in_file(self, name: str) -> SpecError:
        return SpecError(f"{name}:{self.line + 1}: {self.message}", self.remedy)


@dataclass(frozen=True)
class Block:
    kind: Literal["heading", "fence", "line"]
    text: str
    start: int
    end: int
    level: int = 0

    @property
    def indent(self) -> int:
        return _indent(self.text.expandtabs(4))


def split_lines(text: str) -> list[str]:
    """Unlike str.splitlines, leaves a form feed or a Unicode separator inside its value."""
    return re.split(r"\r\n|\r|\n", text.removeprefix("\ufeff"))


def read_blocks(lines: list[str]) -> Iterator[Block]:
    """The blocks in order, less front matter, comments and blank lines."""
    from mistune import BlockParser, BlockState

    parser, state = BlockParser(), BlockState()
    # Without its indentation, a fence is one at any depth of a list.
    flush = [line.lstrip() for line in lines]
    number = _front_matter_end(lines)
    state.process("\n".join(flush[number:]) + "\n")
    openings = parser.compile_sc(["fenced_code", "atx_heading"])
    while number < len(lines):
        line, end = flush[number], number + 1
        opening = openings.match(state.src, state.cursor) if line.startswith(("#", "```", "~~~")) else None
        # A short line cannot make the heading rule backtrack for long.
        if opening and len(line) < 500 and (stop := parser.parse_method(opening, state)):
            token = state.tokens.pop()
            if token["type"] == "heading":
                yield Block("heading", token["text"], number, end, token["attrs"]["level"])
            else:
                end = number + state.src.count("\n", state.cursor, stop)
                yield _fence(lines, number, end, token["marker"])
        elif line.startswith("<!--"):
            end, rest = _comment_end(lines, number)
            if rest.strip():
                yield Block("line", rest.strip(), end - 1, end)
        elif line:
            yield Block("line", lines[number], number, end)
        state.cursor += sum(len(each) + 1 for each in flush[number:end])
        number = end


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _front_matter_end(lines: list[str]) -> int:
    first = next((number for number, line in enumerate(lines) if line.strip()), 0)
    closings = {"---": ("---", "..."), "+++": ("+++",)}.get(lines[first].strip(), ())
    for number in range(first + 1, len(lines) if closings else 0):
        if lines[number].startswith("## "):  # It was a rule above the fields.
            break
        if lines[number].strip() in closings:
            return number + 1
    return 0


def _fence(lines: list[str], start: int, end: int, marker: str) -> Block:
    closing = lines[end - 1].strip()
    if end - start < 2 or not closing.startswith(marker) or closing.strip(marker[0]):
        raise Fault(start, "this fenced block is never closed.", f"End it with a line of {marker}.")
    depth = _indent(lines[start])
    body = [line[min(depth, _indent(line)) :] for line in lines[start + 1 : end - 1]]
    return Block("fence", "\n".join(body), start, end)


def _comment_end(lines: list[str], start: int) -> tuple[int, str]:
    """The line after the comment, and what follows the comment on its last line."""
    for number in range(start, len(lines)):
        if closing := re.search(r"-->(?!\s*<!--)", lines[number]):
            return number + 1, lines[number][closing.end() :]
    raise Fault(start, "this comment is never closed.", "End it with -->.")
