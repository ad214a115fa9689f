"""Small seeded sets of rows on which a wrong rewrite shows: NULLs, duplicates, childless parents, empty tables."""

import random
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter

from autoimprove.sql.database import Column, Database, SqlError, Table, Value

# Rows in each table. In a small set, a LIMIT hides nothing.
_SIZES = (3, 6, 10, 20, 30, 60)
_MOST_EMPTIED = 8
_BESIDE_AN_EMPTY_TABLE = 10
_REAL_ROWS = 40
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
# By a word in the column's type. The first that matches counts.
_PLAIN_VALUES: dict[str, Sequence[Value]] = {
    r"\[\]|json": ("{}",),
    "bool": (0, 1),
    "interval": ("1 day", "2 hours"),
    "date|timestamp": ("2024-01-01", "2024-02-29", "2024-12-31", "2025-01-01"),
    "uuid": tuple(f"00000000-0000-4000-8000-{number:012}" for number in range(12)),
    r"\bint|int\b": range(11),
    "real|floa|doub|numeric|decimal": (0, 1, 2, -1, 100, 2.5),
    "": ("", *"abcdefghA"),
}
_NEEDS_NO_EXAMPLE = re.compile(r"bool|uuid|\bint(?!erval)|int\b|real|floa|doub|numeric|decimal")

Record = dict[str, Value]


def awkward_sets(database: Database, seed: str, constants: Sequence[Value]) -> Iterator[str]:
    """Puts one set after another in place of the data, and yields its name. The rows depend on the seed alone."""
    rng, tables = random.Random(seed), _parents_first(database.tables())
    examples = _examples(database, tables)
    emptied = rng.sample(tables, min(len(tables), _MOST_EMPTIED))
    sets = {f"generated rows {number}": (tables, size) for number, size in enumerate(_SIZES, 1)}
    for empty in emptied:
        sets[f"empty {empty.name}"] = [each for each in tables if each != empty], _BESIDE_AN_EMPTY_TABLE
    sets["no rows at all"] = [], 0
    for name, (filled, size) in sets.items():
        database.empty(tables)
        made: dict[str, list[Record]] = {}
        for table in filled:
            choices = {each: _choices(each, examples[table.name], constants, rng) for each in table.columns}
            _fill(database, table, size, choices, made, rng)
        yield name


def _parents_first(tables: list[Table]) -> list[Table]:
    by_name = {each.name: each for each in tables if each.columns}
    parents = {
        name: [key.parent for key in each.foreign_keys if key.parent != name]
        for name, each in by_name.items()
    }
    while True:
        try:
            return [by_name[name] for name in TopologicalSorter(parents).static_order() if name in by_name]
        except CycleError as cycle:
            parent, child = cycle.args[1][:2]
            parents[child].remove(parent)


def _examples(database: Database, tables: list[Table]) -> dict[str, list[Record]]:
    """Some real rows of each table. They meet the constraints and the queries' conditions better than any guess."""
    found = {}
    for table in tables:
        rows = database.select(table, f"ORDER BY {database.row_hash(table)} LIMIT {_REAL_ROWS}")
        found[table.name] = [
            dict(zip((each.name for each in table.columns), row, strict=True)) for row in rows
        ]
    return found


def _choices(
    column: Column, examples: list[Record], constants: Sequence[Value], rng: random.Random
) -> list[Value]:
    """Few, so that values repeat and joins find partners."""
    real = [each[column.name] for each in examples if each[column.name] is not None]
    plain: Sequence[Value] = column.labels or next(
        values for word, values in _PLAIN_VALUES.items() if re.search(word, column.type)
    )
    # Text may have a form, such as a date's, that an honest rewrite relies on.
    free = column.labels or not real or _NEEDS_NO_EXAMPLE.search(column.type)
    like = plain[-1] if free else real[0]
    fitting = [fitted for each in constants if (fitted := _fitted(each, like)) is not None]
    chosen = rng.sample(real, min(len(real), 12 if column.key else 4))
    other_case = [each.swapcase() for each in chosen[:1] if isinstance(each, str) and each[:1].isalpha()]
    return [*(plain if free else ()), *chosen, *other_case, *rng.sample(fitting, min(len(fitting), 5))]


def _fitted(constant: Value, example: Value) -> Value:
    """A query's constant in the form of a column's values, or None if it is of another kind."""
    if not (isinstance(constant, str) and isinstance(example, str)):
        numbers = (int,) if isinstance(example, int) else (int, float) if isinstance(example, float) else ()
        return constant if isinstance(constant, numbers) else None
    if _DATE.match(constant) and _DATE.match(example):
        return (constant + re.sub(r"\d", "0", example[len(constant) :]))[: len(example)]
    return constant if constant[:1].isalpha() and example[:1].isalpha() else None


def _fill(
    database: Database,
    table: Table,
    size: int,
    choices: dict[Column, list[Value]],
    made: dict[str, list[Record]],
    rng: random.Random,
) -> None:
    """A row that breaks a constraint is left out."""
    records = made.setdefault(table.name, [])
    for _ in range(size):
        record = {column.name: rng.choice(values) for column, values in choices.items()}
        if records and rng.random() < 0.25:
            twin = rng.choice(records)
            record |= {each.name: twin[each.name] for each in table.columns if not each.key}
        for key in table.foreign_keys:
            parents = made.get(key.parent, [])
            # The last third of the parents stay childless.
            parent = rng.choice(parents[: len(parents) * 2 // 3] or parents or [{}])
            record |= {own: parent.get(theirs) for own, theirs in key.columns.items() if own in record}
        record |= {each.name: None for each in table.columns if each.nullable and rng.random() < 0.15}
        if all(each.nullable or record[each.name] is not None for each in table.columns):
            with suppress(SqlError):
                database.insert(table, tuple(record.values()))
                records.append(record)
