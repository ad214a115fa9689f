"""Small deliberate faults in source text, in any language with C-like or Python-like operators."""

import random
import re
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice, zip_longest

_SWAPS = {
    " == ": " != ",
    " != ": " == ",
    " === ": " !== ",
    " !== ": " === ",
    " < ": " >= ",
    " > ": " <= ",
    " <= ": " > ",
    " >= ": " < ",
    " + ": " - ",
    " - ": " + ",
    " * ": " + ",
    " += ": " -= ",
    " -= ": " += ",
    " && ": " || ",
    " || ": " && ",
    " and ": " or ",
    " or ": " and ",
    "True": "False",
    "False": "True",
    "true": "false",
    "false": "true",
    " is not ": " is ",
    " is None": " is not None",
    " not in ": " in ",
    "if not ": "if ",
}
_TARGET = "|".join(rf"\b{old}\b" if old.isalpha() else re.escape(old) for old in _SWAPS)
_WHOLE_NUMBER = r"(?<![\w.\\$])(?:0|[1-9]\d{0,5})(?![\w.])"
_STRING = r'''""".*?"""|\'\'\'.*?\'\'\'|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`[^`]*`'''
_HASH_COMMENT = r"#[^\n]*"
_SLASH_COMMENT = r"//[^\n]*|/\*.*?\*/"


@dataclass(frozen=True)
class Break:
    path: str
    line: int
    offset: int
    old: str
    new: str

    def applied_to(self, text: str) -> str:
        return text[: self.offset] + self.new + text[self.offset + len(self.old) :]

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: `{self.old.strip()}` to `{self.new.strip()}`"


def choose_breaks(texts: Mapping[str, str], most: int) -> list[Break]:
    """A sample spread over the files, the same each time for the same texts."""
    chance = random.Random(0)
    by_file = [list(_breaks_in(path, texts[path])) for path in sorted(texts)]
    for breaks in by_file:
        chance.shuffle(breaks)
    chance.shuffle(by_file)
    in_turn = (each for row in zip_longest(*by_file) for each in row if each)
    return list(islice((each for each in in_turn if _still_parses(each, texts[each.path])), most))


def _breaks_in(path: str, text: str) -> Iterator[Break]:
    comment = _HASH_COMMENT if path.endswith((".py", ".pyx", ".rb", ".sh", ".jl", ".ex")) else _SLASH_COMMENT
    comment = rf"--[^\n]*|{comment}" if path.endswith((".sql", ".lua")) else comment
    # Strings and comments match first, and so hide whatever is inside them.
    tokens = re.compile(rf"{_STRING}|{comment}|(?P<target>{_TARGET}|{_WHOLE_NUMBER})", re.DOTALL)
    line, counted_to = 1, 0
    for match in tokens.finditer(text):
        if old := match["target"]:
            line, counted_to = line + text.count("\n", counted_to, match.start()), match.start()
            yield Break(path, line, match.start(), old, _SWAPS.get(old) or str(int(old) + 1))


def _still_parses(change: Break, text: str) -> bool:
    """A syntax error would be caught by any suite, and flatter it."""
    if not change.path.endswith(".py"):
        return True
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(change.applied_to(text).encode(errors="surrogateescape"), change.path, "exec")
    except (SyntaxError, ValueError):
        return False
    return True
