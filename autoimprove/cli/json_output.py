"""Under `--json`, stdout holds one document and nothing else."""

import json
import sys
from contextlib import redirect_stdout

import click

_STDOUT = "autoimprove.stdout"

json_option = click.option(
    "--json", is_flag=True, expose_value=False, help="Print one JSON document on stdout."
)


def reserve_stdout(context: click.Context) -> None:
    """Whatever else is printed, by us or by Ray or someone's provider, goes to stderr until the command ends."""
    context.meta[_STDOUT] = sys.stdout
    context.with_resource(redirect_stdout(sys.stderr))


def wants_json() -> bool:
    return _STDOUT in click.get_current_context().meta


def echo_json(document: object) -> None:
    """Does nothing without `--json`."""
    if stdout := click.get_current_context().meta.get(_STDOUT):
        click.echo(json.dumps(document, indent=2), stdout)
