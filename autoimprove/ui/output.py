"""Writing lines."""

import os

import click

STATUS_COLOURS = {
    "kept": "green",
    "kept_equal": "cyan",
    "discarded": "bright_black",
    "no_change": "bright_black",
    "test_failed": "yellow",
    "guard_failed": "yellow",
    "error": "red",
    "rejected": "magenta",
}


def echo(text: str = "", *, err: bool = False, newline: bool = True) -> None:
    """Print, with colour only on a terminal and never under NO_COLOR."""
    click.echo(text, err=err, nl=newline, color=False if os.environ.get("NO_COLOR") else None)
