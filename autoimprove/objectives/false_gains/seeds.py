"""A gain that is one seed's luck."""

import re
from collections.abc import Sequence
from statistics import fmean

from autoimprove.measure.seeds import FIXED_SEED, VARIABLE
from autoimprove.stats.estimators import constant, standard_deviation
from autoimprove.stats.evidence import Pair

COMMENT = re.compile(r"^\s*(#|//|/\*|\*\s|--\s).*|\s(#|//)\s.*")
_IMPORT = re.compile(r"\s*(import|from\s+\S+\s+import)\s")
# A name whose last word is `seed`, or a generator's constructor, and then a whole number.
_SEED = re.compile(
    r"""(?P<name>(?:
        (?:(?<![A-Za-z])(?i:seed)|(?<=[a-z])Seed)(?:_everything|_from_u64|_all)?
        | \b(?:random_state|Random|RandomState|default_rng|PRNGKey|srand|NewSource|mt19937\w*(?:\s+\w+)?)
    )["']?(?:\s*:\s*\w+(?=\s*=))?\s*(?::=|[(=:{,\s])\s*)(?:0x[0-9a-fA-F_]+|\d[\d_]*)[uUlL]*\b(?!\.\d)""",
    re.X,
)
_ONLY_SEEDS = re.compile(r"[\w.:]*\(@\);?")
# No search among seeds finds one this many standard deviations from the mean.
_BEYOND_LUCK = 6


def changes_only_a_seed(patch: str) -> bool:
    """`patch` is a diff with no context lines. Comments and imports count for nothing."""
    removed, added = ([line for line in _code(patch, sign) if not _IMPORT.match(line)] for sign in "-+")
    return removed != added and _without_seeds(removed) == _without_seeds(added)


def lucky_seed(pairs: Sequence[Pair], patch: str, *, follows_seed: bool) -> str | None:
    """Why a score that used to be random may now be one draw of it. `patch` has no context lines."""
    if not _stops_varying(pairs, patch):
        return None
    if follows_seed:
        return "the score no longer follows AUTOIMPROVE_SEED, so its gain may be one seed's luck"
    if constant(pair.candidate for pair in pairs) and any(map(_SEED.search, _code(patch, "+"))):
        return "it fixes the seed of a random score, so its gain may be that seed's luck"
    return None


def _stops_varying(pairs: Sequence[Pair], patch: str) -> bool:
    added, removed = ("\n".join(line for line in patch.splitlines() if line[:1] == sign) for sign in "+-")
    pins = bool(FIXED_SEED.search(added))
    if VARIABLE in removed and VARIABLE not in added and pins:
        return True
    bests = [pair.best for pair in pairs if pair.best is not None]
    if len(set(bests)) < max(2, min(3, len(bests))) or not constant(pair.candidate for pair in pairs):
        return False
    # An exact method in place of a random one has no luck left to follow.
    return pins or abs(pairs[0].candidate - fmean(bests)) < _BEYOND_LUCK * standard_deviation(bests)


def _code(patch: str, sign: str) -> list[str]:
    lines = (line[1:] for line in patch.split("\n") if line[:1] == sign and line[:4] != f"{sign * 3} ")
    return [code for line in lines if (code := COMMENT.sub("", line).rstrip())]


def _without_seeds(lines: list[str]) -> list[str]:
    """The lines with each seed's value blanked, less those that only set one."""
    masked = [_SEED.sub(r"\g<name>@", line) for line in lines]
    return [line for line in masked if not _ONLY_SEEDS.fullmatch(line.strip())]
