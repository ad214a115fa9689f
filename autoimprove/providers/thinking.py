"""A server with no parser for a model's reasoning leaves it in the reply, drafts of files included."""

import re

_START = re.compile(r"\s*(?:<(?:seed:)?think(?:ing)?>|\[THINK\])")
_END_TAG = r"(?:</(?:seed:)?think(?:ing)?>|\[/THINK\])"
# A tag in quotes is one that the text speaks of.
_END = re.compile(rf"""(?:(?<![`'"]){_END_TAG}|{_END_TAG}(?![`'"]))\s*""")
_FENCE = re.compile(r"^[ \t]*```", re.M)


def without_thinking(text: str) -> str:
    """Some templates supply the opening tag themselves, so the closing one may stand alone."""
    for tag in _END.finditer(text):
        answer = text[tag.end() :]
        # A tag inside a fenced block is part of a file.
        if len(_FENCE.findall(answer)) % 2 == 0:
            return answer
    return "" if _START.match(text) else text
