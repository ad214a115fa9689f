"""`autoimprove sql`: the commands that an improve.md for SQL runs."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import click

from autoimprove.sql import behaviour, copies, timing
from autoimprove.sql.database import Database
from autoimprove.sql.queries import Query, read_queries
from autoimprove.sql.settings import Settings, load_settings
from autoimprove.text import count
from autoimprove.ui.output import echo


@click.group("sql")
def sql_command() -> None:
    """Time and compare the queries that improve-sql.toml names, on a throwaway database."""


@sql_command.command()
def snapshot() -> None:
    """Freeze the data: copy the source database, or load the seed."""
    folder = copies.take_snapshot(load_settings())
    size = sum(file.stat().st_size for file in folder.rglob("*"))
    echo(f"The snapshot is in {folder.parent}/, which git ignores ({size / 1e6:.1f} MB).")


@sql_command.command()
def build() -> None:
    """Apply the later migrations to a copy of the data."""
    copies.build(load_settings())


@sql_command.command()
def test() -> None:
    """Run each query once."""
    with _throwaway(load_settings()) as (database, queries):
        for query in queries:
            echo(f"{query.name}: {count(len(query.ask(database).rows), 'row')}")


@sql_command.command()
def rows() -> None:
    """Print the schema, and each query's rows on your data and on generated rows."""
    settings, seed = load_settings(), os.environ.get("AUTOIMPROVE_SEED", "0")
    constants = [*settings.values, *settings.parameters.values()]
    with _throwaway(settings) as (database, queries):
        echo("\n".join(behaviour.describe(database, queries, seed, constants)))


@sql_command.command()
def time() -> None:
    """Print each query's time, the database's size and the time of some writes."""
    with _throwaway(load_settings()) as (database, queries):
        echo("\n".join(timing.report(database, queries)))


@sql_command.command()
def explain() -> None:
    """Print the plans of the slowest queries."""
    with _throwaway(load_settings()) as (database, queries):
        echo("\n".join(timing.plans(database, queries)))


@contextmanager
def _throwaway(settings: Settings) -> Iterator[tuple[Database, list[Query]]]:
    queries = read_queries(settings)  # A fault in them is reported before a database is built.
    with copies.throwaway(settings) as database:
        yield database, queries
