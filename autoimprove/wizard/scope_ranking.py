"""Ranking files by how well their paths and symbols fit a phrase, for when no model is at hand."""

import math
import os
import re
from collections import Counter
from collections.abc import Mapping

_DEFINITION = re.compile(
    r"\b(?:def|class|function|func|fn|struct|enum|trait|interface|type|module|impl)\s+(?:\([^)\n]*\)\s*)?(\w+)"
    r"|^(?:export\s+)?(?:const|let|var)\s+(\w+)",
    re.MULTILINE,
)
_FILLER_TEXT = (
    "a all an and any anything code do does engine everything file folder for from handle handling in is it "
    "its layer logic module my of on only or our part related stuff that the this to which with"
)
# Files that score less than this share of the best one are left out.
_SHARE_OF_BEST = 0.5
_MOST_FILES = 15


def rank_files(phrase: str, texts: Mapping[str, str]) -> list[str]:
    """The paths that fit the phrase, best first. Empty if no word of it occurs anywhere."""
    wanted = set(_stems(phrase)) - set(_stems(_FILLER_TEXT)) or set(_stems(phrase))
    fits = {path: _fit(wanted, path, text) for path, text in texts.items()}
    # A word that most files share, such as the package's name, tells them apart the least.
    rarity = {
        word: math.log(1 + len(fits) / (1 + sum(fit[word] >= 1 for fit in fits.values()))) for word in wanted
    }
    scores = {path: sum(fit[word] * rarity[word] for word in wanted) for path, fit in fits.items()}
    cut = max(scores.values(), default=0) * _SHARE_OF_BEST
    ranked = sorted(scores, key=lambda path: (-scores[path], path))
    return [path for path in ranked if scores[path] > 0 and scores[path] >= cut][:_MOST_FILES]


def symbols(text: str) -> list[str]:
    """The names that a source file defines, in most languages."""
    return list(dict.fromkeys(keyword or binding for keyword, binding in _DEFINITION.findall(text)))


def _fit(wanted: set[str], path: str, text: str) -> dict[str, float]:
    """How strongly each word belongs to the file: its path counts most, a mere mention least."""
    in_path = Counter(_stems(os.path.splitext(path)[0]))
    defined = Counter(_stems(" ".join(symbols(text))))
    lowered = text.lower()
    return {
        word: 4 * min(1, _hits(word, in_path))
        + min(2, math.log2(1 + _hits(word, defined)))
        + min(0.5, 0.1 * lowered.count(word))
        for word in wanted
    }


def _hits(word: str, stems: Counter[str]) -> int:
    """Occurrences of the word, of a longer form, or of a short one such as `auth`."""
    return sum(
        amount
        for stem, amount in stems.items()
        if stem == word
        or (min(len(stem), len(word)) >= 4 and (stem.startswith(word) or word.startswith(stem)))
    )


def _stems(text: str) -> list[str]:
    words = re.findall(
        r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", text).lower()
    )
    return [re.sub(r"(?<=\w{3})(ations?|ing|[eo]rs?|ies|e[sd]?|s|y)$", "", word) for word in words]
