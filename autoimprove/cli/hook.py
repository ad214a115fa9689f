"""`autoimprove hook`, for its help. A real call is answered from `__main__`, without click."""

import click

from autoimprove.cli.hook_entry import EVENTS, answer


@click.command("hook")
@click.argument("event", type=click.Choice(EVENTS))
def hook_command(event: str) -> None:
    """Answer a coding agent's hook, whose JSON comes on stdin. `autoimprove install` sets these up.

    On any fault, or with no run open, it prints nothing and exits 0, which lets the agent do as it likes.
    """
    answer(event)
