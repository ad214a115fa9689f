"""`autoimprove init`."""

import click

from autoimprove.cli.options import dialog_options
from autoimprove.dialog import Dialog
from autoimprove.spec.parser import load_spec, spec_to_json
from autoimprove.ui.output import echo_json
from autoimprove.wizard.guide import make_guide
from autoimprove.wizard.init.guided import init
from autoimprove.wizard.init.kinds import KINDS, known_kind


@click.command("init")
@click.option("--type", "kind", metavar="TYPE", help=f"One of {', '.join(KINDS)} (detected).")
@dialog_options
def init_command(dialog: Dialog, as_json: bool, kind: str | None) -> None:
    """Write an improve.md for this project, from its own paths and commands."""
    kind = None if kind is None else known_kind(kind)
    guide = make_guide(dialog)
    init(guide, kind=kind)
    guide.offer_commit()
    dialog.say(f"Read {guide.spec_name}, then run `autoimprove`.")
    if as_json:
        echo_json({"written": guide.written, "config": spec_to_json(load_spec(guide.spec_path))})
