"""Finding the JSON documents in output that also holds log lines."""

import json
import re
import time
from collections import deque

from autoimprove.spec.reading import TIME_LIMIT_S, ScoreError

_OPENING = re.compile(r'\{(?=\s*")|^[ \t]*\[(?=\s*[-\[{"0-9NI])', re.MULTILINE)
_LINE_END = re.compile(r"[ \t]*$", re.MULTILINE)
_DECODER = json.JSONDecoder()
_MOST = 1000


def json_documents(text: str) -> list[str]:
    """The source of the last documents, oldest first. An array has its lines to itself, unlike `[1] done`."""
    found: deque[str] = deque(maxlen=_MOST)
    deadline = time.monotonic() + TIME_LIMIT_S
    position = 0
    while opening := _OPENING.search(text, position):
        if time.monotonic() > deadline:
            raise ScoreError(
                f"The output's last JSON document was not found in {TIME_LIMIT_S:g} s. Print less."
            )
        start = opening.end() - 1
        position, valid = _decode(text, start)
        if valid and (text[start] == "{" or _LINE_END.match(text, position)):
            found.append(text[start:position])
        elif not valid and position >= len(text):
            raise ScoreError("The output ends in the middle of a JSON document.")
    return list(found)


def _decode(text: str, start: int) -> tuple[int, bool]:
    """Where the document ends or breaks. Slices keep it linear: a JSON error counts the lines before it."""
    size = 256
    while True:
        piece = text[start : start + size]
        try:
            return start + _DECODER.raw_decode(piece)[1], True
        except json.JSONDecodeError as error:
            stop = len(piece) if error.msg.startswith("Unterminated") else error.pos
            if start + size >= len(text) or stop < size - 16:
                return start + max(1, stop), False
        except (RecursionError, ValueError):
            raise ScoreError(
                "The output's JSON is nested too deeply, or has a number too long to read."
            ) from None
        size *= 4
