"""Splitting and parsing a migration script: other statements, and other entry points."""

import sqlparse

TYPES = ["INTEGER NOT NULL", "VARCHAR(80)", "NUMERIC(10, 2) DEFAULT 0", "TIMESTAMP", "TEXT"]


def statements(rng):
    table = f"t_{rng.randrange(10**4)}"
    rows = (f"({rng.randrange(10**6)}, 'né {rng.random()}', NULL)" for _ in range(5))
    return (
        f"-- {table}\nCREATE TABLE {table} ({', '.join(f'c{n} {rng.choice(TYPES)}' for n in range(6))});\n"
        f"INSERT INTO {table} (c0, c1, c2) VALUES {', '.join(rows)};\n"
        f'/* fix */ UPDATE {table} SET "c1" = c1 || :suffix, c2 = c2::int + 1 WHERE c0 < {rng.randrange(99)};\n'
    )


def results(rng):
    for text in sqlparse.split("".join(statements(rng) for _ in range(25))):
        parsed = sqlparse.parse(text)[0]
        yield parsed.get_type(), [(type(token).__name__, str(token)) for token in parsed.tokens]
