"""From the text after a key's colon to its values: comments, backticks, commas and placeholders."""

import re

from autoimprove.spec.keys import Key, Kind
from autoimprove.text import one_line

_QUOTED = r"""'[^']*'|(?<!\\)"(?:\\.|[^"\\])*\""""
_COMMENT = r"(?P<comment>(?<=\s)(?:#|<!--)|^#(?=\s|$)|^<!--)"
# What to step over while looking for a comment. An apostrophe within a word opens no quote but in bash.
_SCANNERS = {
    "command": re.compile(rf"\\.|{_QUOTED}|`[^`]*`|{_COMMENT}"),
    "pattern": re.compile(rf"\\.|\[[^\[\]]*\]|(?<!\w)(?:{_QUOTED})|{_COMMENT}"),
    "other": re.compile(rf"(`++).+?(?<!`)\1(?!`)|(?<!\w)(?:{_QUOTED})|{_COMMENT}"),
}
_CODE_SPAN = re.compile(r"(`++)(.+?)(?<!`)\1(?!`)")
_ENTRY = re.compile(
    r"""\s*(?:(`++).+?(?<!`)\1(?!`)|"[^"]*"|'[^']*')\s*(?=,|$)|(?:\{[^{}]*\}|\[[^\[\]]*\]|[^,])+"""
)
_WHOLE_PLACEHOLDER = re.compile(r"<[A-Za-z][^<>]*>")
# Not `sort <in >out`, `<in>out` or `<in 2> log`, which are redirections.
_PLACEHOLDER = re.compile(r"(?<![<\\])<[A-Za-z][\w ./,:'-]*(?<! )(?<! [0-9])>(?=$|[\s/.,;%])")
_NUMBER_MARK = re.compile(r"\(|\{value\}")
LOOKS_LIKE_PATH = re.compile(r"[/*?\\]|\.\w+$")


def read_values(key: Key, text: str) -> list[str]:
    """The values on one line: none, one, or several for a list. Raises ValueError."""
    text = text.strip()
    span = _CODE_SPAN.match(text)
    if span and not without_comment(f" {text[span.end() :]}", "word"):
        value = _inside(span)
        _refuse(_WHOLE_PLACEHOLDER.fullmatch(value))
        return split_list(value) if key.is_list else [value] if value.strip() else []
    text = without_comment(text, key.kind)
    _refuse(_WHOLE_PLACEHOLDER.fullmatch(text))
    if key.kind != "pattern":
        literal = _QUOTED if key.kind == "command" else _CODE_SPAN.pattern
        _refuse(_PLACEHOLDER.search(re.sub(literal, "''", text)))
    if key.is_list:
        return split_list(text)
    return [_unquoted(text) if key.kind == "word" else text] if text else []


def without_comment(text: str, kind: Kind) -> str:
    for found in _SCANNERS.get(kind, _SCANNERS["other"]).finditer(text):
        if found["comment"] and _is_comment(text[: found.start()], text[found.start() :], kind):
            return text[: found.start()].strip()
    return text.strip()


def _is_comment(head: str, tail: str, kind: Kind) -> bool:
    if tail.startswith("<!--"):
        if kind == "pattern":
            return tail.endswith("-->") and not _NUMBER_MARK.search(tail)
        if "-->" not in tail:
            raise ValueError("a comment that starts after a value has to end on the same line.")
        return tail.endswith("-->")
    set_apart = (not head and not (kind == "pattern" and _NUMBER_MARK.search(tail))) or head.endswith(
        ("  ", "\t")
    )
    spaced = not tail[1:2].strip()
    if kind == "pattern":
        plain = not _NUMBER_MARK.search(head + tail) or re.search(r"[<>=] *(?:[-0-9.]+|baseline.*) $", head)
        return spaced and (set_apart or bool(plain))
    return set_apart or (kind != "command" and (spaced or kind == "word"))


def split_list(text: str) -> list[str]:
    """Split at commas, but not those in `{a,b}`, in quotes or in a sentence."""
    if re.fullmatch(r"\[(?=.*[,/.\"'])[^\[\]]*\]", text):
        text = text[1:-1]
    parts = [part for found in _ENTRY.finditer(text) if (part := found[0].strip())]
    sentence = any(len(part.split()) > 2 for part in parts)
    if sentence and not any(LOOKS_LIKE_PATH.search(part) or part[0] in "`\"'" for part in parts):
        return [text]
    return [entry for part in parts if (entry := _unquoted(part)).strip()]


def _unquoted(text: str) -> str:
    if (span := _CODE_SPAN.match(text)) and span.end() == len(text):
        return _inside(span)
    quoted = re.fullmatch(r"""\"([^"]*)"|'([^']*)'|“([^”]*)”|‘([^’]*)’""", text)
    return quoted[quoted.lastindex or 0] if quoted else text


def _inside(span: re.Match[str]) -> str:
    """As in Markdown, a space on both sides is padding."""
    return span[2][1:-1] if span[2][0] == span[2][-1] == " " else span[2]


def _refuse(placeholder: re.Match[str] | None) -> None:
    if placeholder:
        raise ValueError(f"the placeholder {one_line(placeholder[0], 60)} is still there. Replace it.")
