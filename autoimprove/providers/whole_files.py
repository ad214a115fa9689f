"""Edits from a model that cannot call tools: it replies with whole files in fenced blocks."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from autoimprove.providers.project_files import ProjectFiles, Refused
from autoimprove.providers.prompts import Shown

_OPENING = re.compile(r"(`{3,})([^`]*)")
_LABEL = re.compile(r"[#*\s]*(?:file(?:name)?|path)[*]*:[*\s]*`?([^`*]+?)`?(?: \(.*\))?[*:\s]*", re.I)


@dataclass(frozen=True)
class _Block:
    # The last line of text before the block, and what follows its opening fence.
    heading: str
    info: str
    content: str


def apply_reply(reply: str, files: ProjectFiles, shown: Sequence[Shown], *, guess: bool) -> tuple[bool, str]:
    """Write the reply's files, all or none. Returns whether there were any, and the text around them.

    With `guess`, a lone block with no name is taken for the only file in scope.
    """
    prose: list[str] = []
    blocks = list(_blocks(reply, prose))
    seen = [file.path for file in shown]
    named = {files.name(path): block.content for block in blocks if (path := _path_of(block, seen))}
    editable = [file.path for file in shown if file.editable]
    if guess and not named and len(blocks) == len(editable) == 1:
        named = {editable[0]: blocks[0].content}
    # Quoting a read-only file back, unchanged, is no edit.
    before = {file.path: file.text.replace("\r\n", "\n").strip() for file in shown}
    changed = {path: content for path, content in named.items() if before.get(path) != content.strip()}
    for path in changed:
        if files.writable(path).exists() and path not in seen:
            raise Refused(f"{path} was too large to show, so it cannot be rewritten whole.")
    for path, content in changed.items():
        files.write(path, content)
    return bool(named), "\n".join(line for line in prose if not _LABEL.fullmatch(line))


def _blocks(reply: str, prose: list[str]) -> Iterator[_Block]:
    lines = iter(reply.replace("\r\n", "\n").split("\n"))
    heading = ""
    for line in lines:
        opening = _OPENING.fullmatch(line.strip())
        if not opening:
            prose.append(line)
            heading = line if line.strip() else heading
            continue
        body = []
        for inner in lines:
            if inner.startswith(opening[1]) and not inner.strip().strip("`"):
                break
            body.append(inner + "\n")
        else:
            raise Refused("The reply ends in the middle of a file.")
        yield _Block(heading, opening[2], "".join(body))
        heading = ""


def _path_of(block: _Block, seen: Sequence[str]) -> str | None:
    if label := _LABEL.fullmatch(block.heading):
        return label[1].strip()
    words = [block.heading.strip("#*`: \t"), *re.split(r"[\s:=\"]+", block.info)]
    return next((word for word in words if word in seen), None)
