"""The values of `allow`: what a command may reach beyond the sandbox's defaults."""

import re
from typing import Literal

from msgspec import Struct

from autoimprove.structs import replaceable
from autoimprove.text import one_line

_FORMS = "`network`, `env NAME`, `read PATH` or `write PATH`"


@replaceable
class Grant(Struct, frozen=True):
    kind: Literal["network", "env", "read", "write"]
    # A variable's name, or a path as it was written: absolute, from `~`, or from the project folder.
    target: str = ""

    @property
    def text(self) -> str:
        return f"{self.kind} {self.target}".rstrip()


def parse_grant(text: str) -> Grant:
    """Raises ValueError."""
    word, target = [*re.split(r"\s*:\s*|\s+", text.strip(), maxsplit=1), ""][:2]
    if quoted := re.fullmatch(r"""["'`“‘](.*)["'`”’]""", target):
        target = quoted[1]
    match word.lower():
        case "network" if target:
            raise ValueError("`network` stands alone: it cannot be limited to one host.")
        case "network":
            return Grant("network")
        case "env":
            return Grant("env", _variable(target))
        case "read" | "write" if not target:
            raise ValueError(f"`{word}` needs a path after it.")
        case "read":
            return Grant("read", target)
        case "write":
            return Grant("write", target)
    raise ValueError(f"`{one_line(text, 40)}` is not one of {_FORMS}.")


def _variable(target: str) -> str:
    # The message must not repeat the text, which may be `NAME=secret`.
    if not (name := re.fullmatch(r"\$?\{?([A-Za-z_][A-Za-z0-9_]*)\}?", target)):
        raise ValueError("`env` takes the name of one variable, and no value. Repeat the key for more.")
    return name[1]
