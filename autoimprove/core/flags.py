"""Signs that a kept change deserves a second look."""

import re

from autoimprove.core.config import Goal

_LARGEST_PLAUSIBLE_FACTOR = 10
_SEED = re.compile(r"seed|random_state|Random\(|default_rng|PRNGKey|srand", re.I)


def review_flags(goal: Goal, before: float | None, after: float | None, patch: str) -> tuple[str, ...]:
    """`patch` is a diff with no context lines."""
    flags = []
    if before is not None and after is not None and min(before, after) >= 0:
        larger, smaller = (before, after) if goal == "lower" else (after, before)
        if before > 0 and larger > _LARGEST_PLAUSIBLE_FACTOR * smaller:
            flags.append("gain above 10x in one step")
    if _changes_only_a_seed(patch):
        flags.append("changes only a seed")
    return tuple(flags)


def _changes_only_a_seed(patch: str) -> bool:
    lines = [line for line in patch.splitlines() if line[:1] in "+-" and line[:4] not in ("+++ ", "--- ")]
    edited = [line for line in lines if line[1:].strip() and not line[1:].lstrip().startswith(("#", "//"))]
    return bool(edited) and all(_SEED.search(line) for line in edited)
