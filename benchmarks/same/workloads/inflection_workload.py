"""With no argument, the benchmark. With `oracle`, many more inputs, and their results."""

import random
import re
import sys

import inflection

WORDS = [
    "product",
    "Category",
    "user_id",
    "HTTPServer",
    "line-item",
    "address",
    "person",
    "Crème brûlée!",
    "box",
]
ENDINGS = (
    "s es ies ves a um is us i ix ex ices ice ouse en o oes y f fe ch sh ss x z _id man people ren ae on"
)
FUNCTIONS = "camelize dasherize humanize parameterize pluralize singularize tableize titleize underscore"
oracle, rng, words = sys.argv[1:], random.Random(0), WORDS
if oracle:
    with open(inflection.__file__, encoding="utf-8") as source:
        stems = sorted(
            set(re.findall(r"[a-z]{2,}", "".join(re.findall(r"\(r?\".*|_irregular\(.*", source.read()))))
        )
    pieces = [*WORDS, *ENDINGS.split(), " ", "_", "-", "--", "X", "AB", "9", "'", "é"]
    words = [stem + ending for stem in stems for ending in ("", "s", "es", "us", "is", "ing")]
    words += [word.upper() for word in words[::3]] + [f"re{word}" for word in words[::3]]
    words += ["".join(rng.choices(pieces, k=rng.randint(1, 4))) for _ in range(600)]
results = [getattr(inflection, name)(word) for word in words for name in FUNCTIONS.split()]
results += [inflection.camelize(word, False) + inflection.parameterize(word, "+") for word in words]
results += [inflection.ordinalize(number) for number in (range(-300, 300) if oracle else range(1, 25))]
print(results if oracle else len(results))
