"""Signs that a kept change deserves a second look."""

import re

from autoimprove.spec.goal import Goal

_LARGEST_PLAUSIBLE_FACTOR = 10
_SEED = re.compile(r"seed|random_state|Random\(|default_rng|PRNGKey|srand", re.I)
_SILENCER = re.compile(
    r"type: *ignore|\bnoqa\b|mypy: *ignore|pyright: *ignore|pylint: *disable|pragma: *no cover|\bnolint\b|"
    r"eslint-disable|@ts-(?:ignore|nocheck|expect-error)|#!?\[(?:allow\(|ignore)|pytest\.(?:skip|xfail)|os\._exit"
)

# Places that are not cleared between samples.
_LASTING_PLACE = re.compile(
    r"""(?<![\w.}/)])(?:/tmp|/var/tmp|/dev/shm)\b|(?<![^\s"'`=>])~/|\$\{?HOME\b|["']HOME["']|env\.HOME\b|XDG_\w+_HOME|"""
    r"expanduser|Path\.home|homedir|home_dir|user\.home|User(?:Home|Cache)Dir|user_(?:cache|data|state)_(?:dir|path)"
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
    if goal == "pass" and _adds(_SILENCER, patch):
        flags.append("silences a checker")
    if before is not None and _adds(_LASTING_PLACE, patch):
        flags.append("may keep state outside the checkout, from one sample to the next")
    return tuple(flags)


def _adds(pattern: re.Pattern[str], patch: str) -> bool:
    signs = [line[0] for line in patch.splitlines() if pattern.search(line[1:])]
    return signs.count("+") > signs.count("-")


def _changes_only_a_seed(patch: str) -> bool:
    lines = [line for line in patch.splitlines() if line[:1] in "+-" and line[:4] not in ("+++ ", "--- ")]
    edited = [line for line in lines if line[1:].strip() and not line[1:].lstrip().startswith(("#", "//"))]
    return bool(edited) and all(_SEED.search(line) for line in edited)
