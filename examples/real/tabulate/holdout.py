"""Many small tables from dictionaries, with wide characters, colours and other formats."""

from tabulate import tabulate

CITIES = ["東京", "Zürich", "São Paulo", "Oslo", "서울", "\x1b[31mLima\x1b[0m", "New\nYork"]


def results(rng):
    for style in ("fancy_grid", "rst", "html", "latex", "orgtbl") * 25:
        rows = [
            {
                "city": rng.choice(CITIES),
                "people": f"{rng.randrange(10**7):,}",
                "change": rng.gauss(0, 2),
                "big": rng.random() < 0.5,
            }
            for _ in range(15)
        ]
        yield tabulate(rows, "keys", tablefmt=style, floatfmt=".2f", showindex=True)
