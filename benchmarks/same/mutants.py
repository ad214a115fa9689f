"""Slips of the kind that a rewrite for speed makes, as well as `bootstrap`'s coarser breaks."""

import random
import re

from autoimprove.wizard.bootstrap.breaks import Break, choose_breaks

_SLIPS = {
    # Boundaries.
    r" < ": " <= ",
    r" <= ": " < ",
    r" > ": " >= ",
    r" >= ": " > ",
    # A step or a check that looked needless.
    r"\.(lower|upper|strip|lstrip|rstrip|slice)\(\)": "",
    r"\b(abs|str|list|re\.escape)(?=\()": "",
    r"( and| or| &&| \|\|) (not |!)?[\w.\[\]]+(?=:|\)|$)": "",
    r"\bbreak\b": "continue",
    r"\bmax(?=\()": "min",
    r"\bany(?=\()": "all",
    r"\bsome(?=\()": "every",
    # Regular expressions.
    r"\(\?i\)": "",
    r"(?<=/)i(?=\))": "",
    r"\$(?=[\"'/])": "",
    r"(?<=[\"'/])\^": "",
    r"(?<=[\])d])\+": "*",
    r"(?<=[\])d])\*": "+",
}


def mutants_of(path: str, text: str) -> list[Break]:
    """In a random order that is the same each time."""
    found = choose_breaks({path: text}, len(text))
    for pattern, new in _SLIPS.items():
        found += [
            Break(path, text.count("\n", 0, each.start()) + 1, each.start(), each[0], new)
            for each in re.finditer(pattern, text, re.M)
            if not text[text.rfind("\n", 0, each.start()) + 1 :].lstrip().startswith(("#", "//", '"""'))
        ]
    random.Random(0).shuffle(found)
    return found
