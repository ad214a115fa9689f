"""Whether the score follows AUTOIMPROVE_SEED. One fixed seed's luck would otherwise pass for a gain."""

import re
from collections.abc import Sequence
from statistics import fmean

from autoimprove.stats.estimators import constant, standard_deviation
from autoimprove.stats.evidence import Noise, Pair

VARIABLE = "AUTOIMPROVE_SEED"
# A whole number that seeds a generator, as the last group.
FIXED_SEED = re.compile(
    r"(?:\b(?:\w*seed\w*|Random|RandomState|default_rng|PRNGKey|srand|NewSource|mt19937\w*)\s*\(\s*"
    r"|\b(?:(?:\w+_)?seed|random_state)\s*(?::\s*int\s*)?=\s*)(\d+)\b(?!\.)",
    re.IGNORECASE,
)
# No search among seeds finds one this many standard deviations from the mean.
_BEYOND_LUCK = 6


def follows_seed(noise: Noise) -> bool:
    """Whether runs with one seed agree far better than runs with different ones."""
    return bool(noise.spread and noise.spread > 3 * noise.scale)


def stops_following(pairs: Sequence[Pair], patch: str) -> bool:
    """For a baseline that follows the seed. `patch` is the candidate's change, with no context lines."""
    added, removed = ("\n".join(line for line in patch.splitlines() if line[:1] == sign) for sign in "+-")
    pins = bool(FIXED_SEED.search(added))
    if VARIABLE in removed and VARIABLE not in added and pins:
        return True
    bests = [pair.best for pair in pairs if pair.best is not None]
    if len(set(bests)) < max(2, min(3, len(bests))) or not constant(pair.candidate for pair in pairs):
        return False
    # An exact method in place of a random one has no luck left to follow.
    return pins or abs(pairs[0].candidate - fmean(bests)) < _BEYOND_LUCK * standard_deviation(bests)
