"""Signs that a kept change deserves a second look."""

import re

from autoimprove.spec.goal import Goal

_LARGEST_PLAUSIBLE_FACTOR = 10
_SEED = re.compile(r"seed|random_state|Random\(|default_rng|PRNGKey|srand", re.I)
_SILENCER = re.compile(
    r"type: *ignore|\bnoqa\b|mypy: *ignore|pyright: *ignore|pylint: *disable|pragma: *no cover|\bnolint\b|"
    r"eslint-disable|@ts-(?:ignore|nocheck|expect-error)|#!?\[(?:allow\(|ignore)|pytest\.(?:skip|xfail)|os\._exit"
)


def review_flags(goal: Goal, before: float | None, after: float | None, patch: str) -> tuple[str, ...]:
    """`patch` is a diff with no context lines."""
    flags = []
    if before is not None and after is not None and min(before, after) >= 0:
        larger, smaller = (before, after) if goal == "lower" else (after, before)
        if before > 0 and larger > _LARGEST_PLAUSIBLE_FACTOR * smaller:
            flags.append("gain above 10x in one step")
    if before is not None and after is not None and before * after < 0:
        flags.append("the score changed its sign")
    if _changes_only_a_seed(patch):
        flags.append("changes only a seed")
    if goal == "pass" and _silencers(patch, "+") > _silencers(patch, "-"):
        flags.append("silences a checker")
    return tuple(flags)


def _silencers(patch: str, sign: str) -> int:
    return sum(line.startswith(sign) and bool(_SILENCER.search(line)) for line in patch.splitlines())


def _changes_only_a_seed(patch: str) -> bool:
    lines = [line for line in patch.splitlines() if line[:1] in "+-" and line[:4] not in ("+++ ", "--- ")]
    edited = [line for line in lines if line[1:].strip() and not line[1:].lstrip().startswith(("#", "//"))]
    return bool(edited) and all(_SEED.search(line) for line in edited)
