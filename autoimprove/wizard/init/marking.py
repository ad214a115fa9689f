"""The mark on an improve.md that `init` could not prove."""

import re

from autoimprove.text import one_line

NOT_WORKING = "This set-up is not working yet."
_WAY_ON = "Mend it until `autoimprove check` passes, and then delete this remark."


def mark(fault: str) -> str:
    """A comment for the top of the file. The fault may quote a command, which must not end the comment."""
    return f"{NOT_WORKING} {one_line(fault, 300).replace('-->', '- ->')} {_WAY_ON}"


def without_mark(text: str) -> str:
    return re.sub(rf"(?m)^<!-- {re.escape(NOT_WORKING)} .* -->(\r?\n){{1,2}}", "", text)
