"""`autoimprove bootstrap`."""

from dataclasses import asdict

import click

from autoimprove.cli.json_output import echo_json
from autoimprove.cli.options import dialog_options
from autoimprove.dialog import Dialog
from autoimprove.spec.parser import load_spec
from autoimprove.wizard.bootstrap.guided import bootstrap
from autoimprove.wizard.guide import make_guide


@click.command("bootstrap")
@click.option("--generate", is_flag=True, help="Have the provider write the missing tests.")
@dialog_options
def bootstrap_command(dialog: Dialog, generate: bool) -> None:
    """Report what an optimiser could break unnoticed, and add tests against it."""
    guide = make_guide(dialog)
    report = bootstrap(guide, load_spec(guide.spec_path, require_run=False), generate=generate or None)
    guide.offer_commit()
    echo_json(asdict(report))
