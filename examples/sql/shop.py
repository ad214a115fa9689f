"""A made-up shop in an in-memory database, and what the three reports must say about it."""

import random
import sqlite3
from collections import Counter
from pathlib import Path

COUNTRIES = ("DE", "FR", "JP", "KE", "PE")
SCHEMA_TABLES = ("sqlite_master", "sqlite_stat1", "sqlite_stat4")


def make_rows(seed, customers, orders):
    rng = random.Random(seed)
    people = [(number, f"customer {number}", rng.choice(COUNTRIES)) for number in range(customers)]
    sales = []
    for number in range(orders):
        placed = f"2025-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}"
        status = rng.choices(("paid", "refunded", "open"), (16, 1, 3))[0]
        sales.append((number, rng.randrange(customers), placed, status, rng.randint(100, 20_000)))
    return people, sales


def open_shop(people, sales):
    database = sqlite3.connect(":memory:")
    database.executescript(Path("schema.sql").read_text())
    database.executemany("INSERT INTO customers VALUES (?, ?, ?)", people)
    database.executemany("INSERT INTO orders VALUES (?, ?, ?, ?, ?)", sales)
    database.commit()
    database.set_authorizer(only_indexes_and_reads)
    database.executescript(Path("indexes.sql").read_text())
    return database


def only_indexes_and_reads(action, name, *_):
    """Else the work could move into a table that is filled before the counting starts."""
    reads = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE)
    indexing = (sqlite3.SQLITE_CREATE_INDEX, sqlite3.SQLITE_REINDEX, sqlite3.SQLITE_ANALYZE)
    allowed = action in reads + indexing or name in (*SCHEMA_TABLES, "page_count")
    return sqlite3.SQLITE_OK if allowed else sqlite3.SQLITE_DENY


def reports(database, month, country):
    queries, query = [], ""
    for line in Path("queries.sql").read_text().splitlines(keepends=True):
        query += line
        if sqlite3.complete_statement(query):
            queries, query = [*queries, query], ""
    return [database.execute(query, {"month": month, "country": country}).fetchall() for query in queries]


def right_reports(people, sales, month, country):
    paid, orders, takings = Counter(), Counter(), Counter()
    for _, customer, placed, status, cents in sales:
        paid[customer] += cents if status == "paid" else 0
        orders[placed] += 1
        takings[placed] += cents
    refunded = {customer for _, customer, _, status, _ in sales if status == "refunded"}
    return [
        sorted(((name, paid[number]) for number, name, _ in people), key=lambda row: (-row[1], row[0]))[:10],
        [(day, orders[day], takings[day]) for day in sorted(orders) if day.startswith(month)],
        sorted((name,) for number, name, home in people if home == country and number not in refunded),
    ]
