"""Guards: limits on a second amount in the output."""

import math
import re
from typing import cast

from autoimprove.spec.amounts import read_amount
from autoimprove.spec.conversion import convert
from autoimprove.spec.extract import check_extractor
from autoimprove.spec.model import LINES_CHANGED, METERS, Guard, Operator
from autoimprove.spec.numbers import parse_number
from autoimprove.text import one_line

_RELATIVE = re.compile(r"baseline(?:\s*([-+−])\s*([0-9.,]+)\s*%)?", re.IGNORECASE)


def parse_guard(text: str) -> Guard:
    """Read `<extractor> <op> <limit>`. Raises ValueError."""
    operators = list(re.finditer(r"[<>=]=|[<>≤≥]", text))
    if not operators:
        raise ValueError("there is no comparison. End it with <, <=, >, >= or == and a limit.")
    last = operators[-1]
    extractor, limit = text[: last.start()].strip(), text[last.end() :].strip()
    # Left alone, these would become part of an extractor that never matches.
    if backwards := re.search(r"\s([=<!][<>])[^<>=]*$", text):
        raise ValueError(f"`{backwards[1]}` is no comparison. Use <, <=, >, >= or ==.")
    if re.match(r"-?[0-9.]+ *[<>]=? ", extractor):
        raise ValueError("a guard has one limit, at its end. Write a range as two guards.")
    if extractor.strip("`") in ("", "judge"):
        raise ValueError("the comparison needs an extractor before it, to say which number it limits.")
    extractor = read_extractor(extractor)
    op = cast(Operator, last[0].replace("≤", "<=").replace("≥", ">="))
    if relative := _RELATIVE.fullmatch(limit):
        percent = parse_number(relative[1] + relative[2]) if relative[1] else 0.0
        return Guard(text, extractor, op, baseline_pct=percent)
    try:
        amount = read_amount(limit)
    except ValueError:
        if re.fullmatch(r"[-+−0-9.,_eE]+", limit):
            raise
        raise ValueError(
            f"the limit `{one_line(limit, 40)}` is not a number, an amount such as `50 ms`, "
            "`baseline` or `baseline + 10%`."
        ) from None
    return Guard(text, extractor, op, amount.value, unit=amount.unit)


def read_extractor(text: str) -> str:
    """The extractor of a guard or an objective, with a meter's name spelt plainly. Raises ValueError."""
    if quoted := re.fullmatch(r"`([^`]+)`", text):
        text = quoted[1]
    if (name := re.sub(r"[-_\s]+", "-", text.lower())) in (*METERS, LINES_CHANGED):
        return name
    if text == "judge":
        raise ValueError("a judge gives no number.")
    check_extractor(text)
    return text


def guard_limit(guard: Guard, baseline: float | None, unit: str = "") -> float | None:
    """The limit in `unit`. None if it is relative to a baseline which printed no value. Raises UnitError."""
    if guard.limit is None:
        return None if baseline is None else baseline + abs(baseline) * guard.baseline_pct / 100
    # `coverage: 93` meets `>= 90%`.
    bare = not guard.unit or (guard.unit == "%" and not unit)
    return guard.limit if bare else convert(guard.limit, guard.unit, unit)


def guard_holds(guard: Guard, value: float, baseline: float | None, unit: str = "") -> bool:
    """Whether `value` is within the limit. With no limit to hold it against, it is."""
    limit = guard_limit(guard, baseline, unit)
    if limit is None:
        return True
    # Taking a percentage rounds, and 0.33 has to equal 0.3 + 10%.
    if value == limit or (guard.baseline_pct and math.isclose(value, limit, rel_tol=1e-14)):
        return "=" in guard.op
    return guard.op[0] == "<" if value < limit else guard.op[0] == ">" and value > limit
