"""Grades a skill: does it fire when it should, stay quiet when it should not, and say the right thing?

An answer is the reply, empty if the skill did not fire, or {"triggered": true, "output": "..."}.
`expected` is false (must not fire), true (must fire), or a text or list of texts that the reply must hold.
"""

import contextlib
import json
from statistics import fmean


def read(output, case, settings):
    """False if the skill did not fire; else its reply, or True if it made none."""
    if isinstance(output, str) and output.lstrip().startswith("{"):
        with contextlib.suppress(ValueError):
            output = json.loads(output)
    if isinstance(output, dict) and "triggered" in output:
        return (str(output.get("output") or "") or True) if output["triggered"] else False
    if output is None or isinstance(output, bool):
        return bool(output)
    return (output if isinstance(output, str) else json.dumps(output, ensure_ascii=False)).strip() or False


def is_right(expected, answer, settings):
    if isinstance(expected, bool):
        return bool(answer) == expected
    needed = expected if isinstance(expected, list) else [expected]
    return isinstance(answer, str) and all(str(text).casefold() in answer.casefold() for text in needed)


def measure(results, settings):
    unwanted = [answer is not False for expected, answer in results if expected is False]
    wanted = [not answer for expected, answer in results if expected is not False]
    return {
        "pass_rate": fmean(got is not None and is_right(want, got, settings) for want, got in results),
        "false_trigger_rate": fmean(unwanted or [0]),
        "missed_trigger_rate": fmean(wanted or [0]),
    }
