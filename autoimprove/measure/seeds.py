"""Whether the score follows AUTOIMPROVE_SEED. One fixed seed's luck would otherwise pass for a gain."""

import re

from autoimprove.stats.evidence import Noise

VARIABLE = "AUTOIMPROVE_SEED"
# A whole number that seeds a generator, as the last group.
FIXED_SEED = re.compile(
    r"(?:\b(?:\w*seed\w*|Random|RandomState|default_rng|PRNGKey|srand|NewSource|mt19937\w*)\s*\(\s*"
    r"|\b(?:(?:\w+_)?seed|random_state)\s*(?::\s*int\s*)?=\s*)(\d+)\b(?!\.)",
    re.IGNORECASE,
)


def follows_seed(noise: Noise) -> bool:
    """Whether runs with one seed agree far better than runs with different ones."""
    return bool(noise.spread and noise.spread > 3 * noise.scale)
