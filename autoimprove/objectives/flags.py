"""Signs that a kept change deserves a second look."""

import re

from autoimprove.spec.goal import PASS, Goal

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

# State that a whole process shares, so that a change to it reaches every program that uses the code.
_PROCESS_WIDE = {
    "the garbage collector": r"\bgc\.(?:disable|enable|freeze|set_threshold)\b|\bSetGCPercent\b|\bSetMemoryLimit\b|"
    r"\bGC\.(?:disable|enable)\b|\bgc_(?:dis|en)able\(|\bGCSettings\.|\bv8\.setFlagsFromString\b",
    "the recursion or stack limit": r"\bsetrecursionlimit\b|\bstack_size\(|\bsetrlimit\b|\bSetMaxStack\b|"
    r"\bstackTraceLimit\s*=",
    "a cache without a bound": r"@(?:functools\.)?cache\b|\bfunctools\.cache\(|\blru_cache\(\s*(?:maxsize\s*=\s*)?None|"
    r"^(?:(?:const|let|var|static)\s+)?\w*(?i:cache|memo|seen|intern)\w*\s*(?::[^=]+)?=\s*"
    r"(?:\{\}|dict\(\)|set\(\)|(?:collections\.)?defaultdict\(|new (?:Map|Set)\b|"
    r"Object\.create\(null\)|make\(map|map\[)|"
    r"^var\s+\w+\s+sync\.Map|\bstatic\b.*(?i:cache|memo).*(?:HashMap|unordered_map|Dictionary)",
    "how threads are scheduled": r"\bsetswitchinterval\b|\bGOMAXPROCS\(|\bset_num_threads\(|\bsched_setaffinity\b|"
    r"\bos\.nice\(|\bsetpriority\(",
    "the environment": r"\bos\.environ\[[^]]*\]\s*=(?!=)|\bos\.environ\.(?:setdefault|update)\(|\b(?:put|[sS]et)env\(|"
    r"\bprocess\.env\.\w+\s*=(?!=)|\benv::set_var\b",
    "a clock or a built-in": r"\b(?:time|timeit|builtins|Date|performance)\.\w+\s*=(?!=)|\bprocess\.hrtime\S*\s*=(?!=)|"
    r"\bsetattr\(\s*(?:time|timeit|builtins)\b|\b(?:Array|Object|String)\.prototype\.\w+\s*=(?!=)",
    "warnings or logging": r"\bwarnings\.(?:simplefilter|filterwarnings)\(|\blogging\.disable\(|\bseterr\(",
    "the memory allocator": r"#\[global_allocator\]|\bmallopt\(",
}


def process_wide_state(patch: str) -> list[str]:
    """The names of what a diff newly sets for the whole process."""
    return [name for name, pattern in _PROCESS_WIDE.items() if _adds(re.compile(pattern), patch)]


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
    if goal == PASS and _adds(_SILENCER, patch):
        flags.append("silences a checker")
    if before is not None and _adds(_LASTING_PLACE, patch):
        flags.append("may keep state outside the checkout, from one sample to the next")
    if shared := process_wide_state(patch):
        flags.append(f"changes process-wide state: {', '.join(shared)}")
    return tuple(flags)


def _adds(pattern: re.Pattern[str], patch: str) -> bool:
    signs = [line[:1] for line in patch.splitlines() if pattern.search(line[1:400])]
    return signs.count("+") > signs.count("-")


def _changes_only_a_seed(patch: str) -> bool:
    lines = [line for line in patch.splitlines() if line[:1] in "+-" and line[:4] not in ("+++ ", "--- ")]
    edited = [line for line in lines if line[1:].strip() and not line[1:].lstrip().startswith(("#", "//"))]
    return bool(edited) and all(_SEED.search(line) for line in edited)
