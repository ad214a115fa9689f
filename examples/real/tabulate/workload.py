"""Tables of mixed values, in the usual formats."""

from tabulate import tabulate

NAMES = ["alpha", "beta", "gamma ray", "delta", "epsilon", "zeta", "eta carinae", "theta"]


def row(rng):
    return [
        rng.choice(NAMES),
        rng.randrange(10**6),
        rng.random() * 1000,
        str(rng.randrange(5000)),
        f"{rng.random():.3f}",
        rng.choice([None, "yes", "no"]),
    ]


def results(rng):
    headers = ["name", "count", "mean", "id", "ratio", "flag"]
    for style in ("simple", "grid", "pipe", "plain", "psql", "github"):
        yield tabulate([row(rng) for _ in range(400)], headers, tablefmt=style)
