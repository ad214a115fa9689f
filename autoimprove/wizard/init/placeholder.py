"""The `run` of an improve.md whose eval is still to be written."""

import re

_CAUTION = "does not exist yet. Write it, or have an eval written: `autoimprove eval-init`."


def caution(script: str) -> str:
    return f"{script} {_CAUTION}"


def without_caution(text: str) -> str:
    """improve.md, less the remark that has stopped being true."""
    return re.sub(rf"(?m)^<!-- \S+ {re.escape(_CAUTION)} -->(\r?\n){{1,2}}", "", text)
