"""The files that another tool's notes list under a heading such as "Files in Scope"."""

import re
from collections.abc import Iterator, Sequence

from autoimprove.spec.fields import BULLET
from autoimprove.spec.scope import matches

_HEADING = re.compile(r"(?P<level>#+)\s*(?P<title>.*)|\*\*(?P<bold>[^*/]+)\*\*:?")
_SCOPE_TITLE = re.compile(r"[\W\d]*(files? )?(in[ -])?scope\b(?! creep)", re.IGNORECASE)
_CLOSED = (
    r"out[ -]of[ -]scope|not in scope|off[ -]limits|read[ -]only|"
    r"(?:do not|don't|never) (?:touch|edit|modify|change)"
)
# One path or glob: in backticks, as a link, in bold, or bare.
_ENTRY = re.compile(
    r"\**\[?`([^`]+)`(?:\]\(\S*\))?\**|\[([^\]]+)\]\(\S*\)|\*\*([\w.]\S*?):?\*\*(?!/)|((?:\{[^{}\s]*\}|[^\s,:|])+)"
)
_SEPARATOR = re.compile(r"\s*,\s*(?:and\s+)?|\s+(?:and|&|\+|/)\s+")


def listed_scope(notes: str, files: Sequence[str]) -> tuple[str, ...]:
    """Globs as they are written, and the paths that exist."""
    entries = (entry for line in _scope_lines(notes) for entry in _leading_entries(line))
    return tuple(
        dict.fromkeys(
            entry for entry in entries if re.search(r"\*.*[./]|[./].*\*", entry) or matches([entry], files)
        )
    )


def _scope_lines(notes: str) -> Iterator[str]:
    """The lines of the section and of its subsections, less those that introduce files to leave alone."""
    level, wanted = 0, False
    for line in map(str.strip, notes.splitlines()):
        if heading := _HEADING.fullmatch(line):
            title, depth = heading["title"] or heading["bold"] or "", len(heading["level"] or "#######")
            is_scope = bool(_SCOPE_TITLE.match(title))
            if not level or depth <= level:
                level = depth if is_scope else 0
            wanted = bool(level) and not re.search(rf"{_CLOSED}|exclu", title, re.IGNORECASE)
        elif re.match(rf"\W*(?:\w+ ){{0,3}}(?:{_CLOSED})[^`]*:\W*$", line, re.IGNORECASE):
            wanted = False
        elif wanted and (BULLET.match(line) or line.startswith(("|", "`"))):
            yield BULLET.sub("", line).lstrip("| ")


def _leading_entries(item: str) -> list[str]:
    """The paths that start a list item. The rest describes them, and may mention other files."""
    entries, position = [], 0
    while entry := _ENTRY.match(item, position):
        entries.append(re.sub(r"\\(?=[*_])", "", entry[entry.lastindex or 0]))
        separator = _SEPARATOR.match(item, entry.end())
        position = (separator or entry).end()
        if not separator:
            break
    closed = re.match(
        rf"\W*(?:{_CLOSED})(?: (?:this|these|it)\b| *[^\w\s`]|$)", item[position:], re.IGNORECASE
    )
    return [] if closed else entries
