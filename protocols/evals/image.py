"""Grades images. An answer is the path of the image made, on the last line of output.

`scorer` in settings.json is any command that prints a number from 0 to 1. It is given {image}, the case's
{input} and its {expected}.
"""

import json
import os
from statistics import fmean

from system import Failure, brief, run_command

# Images that score below this are listed as failures. It has no effect on the score.
GOOD_ENOUGH = 0.9


def read(output, case, settings):
    path = (str(output).strip().splitlines() or [""])[-1].strip()
    if not os.path.isfile(path):
        raise Failure(f"not the path of an image: {brief(path)}")
    given, expected = (_text(case[name]) for name in ("input", "expected"))
    if os.path.isfile(expected) and os.path.samefile(path, expected):
        raise Failure("answered with the reference image itself")
    printed = run_command(
        settings["scorer"],
        "",
        settings["timeout"],
        image=os.path.abspath(path),
        input=given,
        expected=expected,
    )
    try:
        quality = float(printed.split()[-1])
    except (ValueError, IndexError):
        quality = -1.0
    if not 0 <= quality <= 1:
        raise Failure(f"the scorer must print a number from 0 to 1, not: {brief(printed)}")
    return quality


def is_right(expected, answer, settings):
    return answer >= GOOD_ENOUGH


def measure(results, settings):
    qualities = [answer or 0.0 for _, answer in results]
    return {"quality": fmean(qualities), "worst_quality": min(qualities)}


def _text(value):
    return value if isinstance(value, str) else json.dumps(value)
