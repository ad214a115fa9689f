"""`autoimprove hint`."""

import click

from autoimprove.cli.json_output import echo_json, json_option
from autoimprove.cli.reading import name_option, nearest_store, require_run
from autoimprove.errors import UsageError
from autoimprove.system import inbox
from autoimprove.system.secrets import redact
from autoimprove.ui.output import echo

_LONGEST = 1000


@click.command("hint")
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
@name_option
@json_option
def hint_command(words: tuple[str, ...]) -> None:
    """Tell the agent something. It joins every later brief of this run."""
    if not (text := redact(" ".join(words).strip())) or len(text) > _LONGEST:
        raise UsageError(
            f"A hint takes 1 to {_LONGEST} characters.", "Put longer text under Instructions in improve.md."
        )
    store = nearest_store()
    inbox.post(store if store.is_locked() else require_run(or_loop=True)[0], "hint", text)
    echo("The next brief will have it.")
    echo_json({"hint": text})
