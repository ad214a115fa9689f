"""Makes fresh inputs for bench.py by varying the first argument of the calls in samples.txt.

The closer these are to your real workload, the more the score means: edit samples.txt, or rewrite `make`.
"""

import ast
import re
import string
import sys
from functools import cache
from pathlib import Path


def make(rng, repeat, scale):
    """One call, as (args, kwargs), at `scale` times the usual size.

    The usual text or list is `repeat` (see settings.json) variations long.
    """
    (first, *rest), kwargs = rng.choice(samples())
    if isinstance(first, str):
        first = "\n".join([first] * repeat * scale)
    elif isinstance(first, (list, bytes)):
        first = first * repeat * scale
    elif isinstance(first, (int, float)) and not isinstance(first, bool):
        first = first * scale
    elif scale != 1:
        sys.exit(f"inputs.py: teach `make` how to enlarge a {type(first).__name__}")
    return (vary(first, rng), *rest), kwargs


@cache
def samples():
    calls = []
    lines = Path(__file__).with_name("samples.txt").read_text(encoding="utf-8-sig").split("\n")
    for number, line in enumerate(lines, 1):
        if line.strip() and not line.startswith("#"):
            try:
                call = ast.parse(f"f({line})", mode="eval").body
                first, *rest = map(ast.literal_eval, call.args)
                named = {each.arg: ast.literal_eval(each.value) for each in call.keywords}
            except (SyntaxError, ValueError, AttributeError):
                sys.exit(f"samples.txt:{number}: write literal arguments, such as: 'some text', width=40")
            calls.append(((first, *rest), named))
    return calls or sys.exit("samples.txt has no calls")


def vary(value, rng):
    """A value of the same shape and about the same size."""
    if isinstance(value, bool):
        return value
    if isinstance(value, int):
        return rng.randint(*sorted((value // 2, value)))
    if isinstance(value, float):
        return value * rng.uniform(0.5, 1)
    if isinstance(value, str):
        return re.sub(r"[A-Za-z]+|[0-9]+", lambda word: _vary_word(word[0], rng), value)
    if isinstance(value, bytes):
        return vary(value.decode("latin-1"), rng).encode("latin-1")
    if isinstance(value, dict):
        return {key: vary(item, rng) for key, item in value.items()}
    if isinstance(value, (list, tuple, set)):
        items = sorted(value, key=repr) if isinstance(value, set) else value
        return type(value)(vary(item, rng) if rng.random() < 0.5 else item for item in items)
    return value


def _vary_word(word, rng):
    """Most words stay, and so does all punctuation, so that most inputs are still well formed."""
    if rng.random() > 0.3:
        return word
    if word.isdigit():
        return str(rng.randint(int(word[:18]) // 2, int(word[:18]) + 1)).zfill(len(word))
    letters = (string.ascii_uppercase if char.isupper() else string.ascii_lowercase for char in word)
    return "".join(map(rng.choice, letters))
