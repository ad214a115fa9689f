"""With no argument, the benchmark. With `oracle`, many more inputs, and their results."""

import random
import sys

from tabulate import tabulate, tabulate_formats

USUAL = ["alpha", "gamma ray", 12, 4096, 3.25, 0.001, "17", "2.50", None]
ODD = [
    "",
    " pad ",
    "two\nlines",
    "東京",
    "\x1b[31m7.5\x1b[0m",
    True,
    "False",
    b"raw",
    "1,234",
    "1e5",
    "inf",
    -0.0,
    1e20,
]
OPTIONS = {
    "showindex": [True, False, "always"],
    "floatfmt": [".2f", "e", (".1f", "g")],
    "intfmt": [",", "05d"],
    "numalign": ["left", "right", "center", None],
    "stralign": ["right", "center", None],
    "missingval": ["?", ("a", "b")],
    "disable_numparse": [True, [0]],
    "maxcolwidths": [4, [None, 3]],
    "preserve_whitespace": [True],
    "colalign": [("right",), ("center", "global")],
    "headersalign": [("left",)],
    "rowalign": ["bottom"],
}
rng = random.Random(0)
if not sys.argv[1:]:
    for style in ("simple", "grid", "pipe", "plain"):
        rows = [[rng.choice(USUAL[at : at + 2]) for at in range(0, 9, 2)] for _ in range(20)]
        print(len(tabulate(rows, ["name", "count", "mean", "id", "note"], tablefmt=style)))
    sys.exit()
for _ in range(700):
    columns = [rng.sample(USUAL + ODD, rng.randint(1, 3)) for _ in range(rng.randint(0, 4))]
    rows = [
        [rng.choice(each) for each in columns[: rng.choice([9, 9, 9, 1])]] for _ in range(rng.randint(0, 4))
    ]
    keyed = [dict(zip("abcd", row, strict=False)) for row in rows]
    table, headers = rng.choice(
        [(rows, ()), (rows, "firstrow"), (rows, ["h", "long one"]), (rows, "keys"), (keyed, "keys")]
    )
    options = {name: rng.choice(OPTIONS[name]) for name in rng.sample(sorted(OPTIONS), rng.randint(0, 2))}
    try:
        print(tabulate(table, headers, tablefmt=rng.choice(tabulate_formats), **options))
    except (TypeError, ValueError, IndexError, AttributeError) as error:
        print(type(error).__name__)
