"""Edits from a model that cannot call tools: it replies with whole files in fenced blocks."""

import re
from collections.abc import Iterator, Sequence

from autoimprove.providers.project_files import ProjectFiles, Refused
from autoimprove.providers.prompts import Shown

_OPENING = re.compile(r"(`{3,})([^`]*)")
_LABEL = re.compile(r"[#*\s]*(?:file(?:name)?|path)[*]*:[*\s]*`?([^`*]+?)`?(?: \(.*\))?[*:\s]*", re.I)


def apply_reply(reply: str, files: ProjectFiles, shown: Sequence[Shown], *, guess: bool) -> tuple[bool, str]:
    """Write the reply's files, all or none. Returns whether there were any, and the text around them.

    With `guess`, a lone block with no name is taken for the only file in scope.
    """
    prose: list[str] = []
    seen = [file.path for file in shown]
    blocks = list(_blocks(reply, seen, prose))
    named = {files.name(path): content for path, content in blocks if path}
    editable = [file.path for file in shown if file.editable]
    if guess and not named and len(blocks) == len(editable) == 1:
        named = {editable[0]: blocks[0][1]}
    # Quoting a read-only file back, unchanged, is no edit.
    before = {file.path: file.text.replace("\r\n", "\n").strip() for file in shown}
    changed = {path: content for path, content in named.items() if before.get(path) != content.strip()}
    for path in changed:
        if files.writable(path).exists() and path not in seen:
            raise Refused(f"{path} was too large to show, so it cannot be rewritten whole.")
    for path, content in changed.items():
        files.write(path, content)
    return bool(named), "\n".join(line for line in prose if not _LABEL.fullmatch(line))


def _blocks(reply: str, seen: Sequence[str], prose: list[str]) -> Iterator[tuple[str | None, str]]:
    """Each block's path, if it names one, and its content."""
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
        yield _path_of(heading, opening[2], seen), "".join(body)
        heading = ""


def _path_of(heading: str, info: str, seen: Sequence[str]) -> str | None:
    """From the last line of text before a block, or from what follows its opening fence."""
    if label := _LABEL.fullmatch(heading):
        return label[1].strip()
    words = [heading.strip("#*`: \t"), *re.split(r"[\s:=\"]+", info)]
    return next((word for word in words if word in seen), None)
