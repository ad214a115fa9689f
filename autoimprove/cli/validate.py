"""`autoimprove validate`: read an improve.md and say what it means."""

import re
from collections.abc import Iterator
from pathlib import Path

import click

from autoimprove.cli.json_output import echo_json, json_option, wants_json
from autoimprove.errors import UsageError
from autoimprove.extras.loops.loop_file import refuse_loop_file
from autoimprove.objectives.choose import objective_for
from autoimprove.providers.registry import check_names
from autoimprove.spec.goal import DEFAULT_STALE
from autoimprove.spec.keys import KEYS, SECTIONS
from autoimprove.spec.model import Spec
from autoimprove.spec.parser import load_spec, spec_to_json
from autoimprove.spec.writer import texts_of
from autoimprove.text import count, printable
from autoimprove.ui.output import echo


@click.command("validate")
@click.argument("file", type=click.Path(path_type=Path), default="improve.md")
@json_option
def validate_command(file: Path) -> None:
    """Check FILE (improve.md) and print what it says. Runs nothing, and needs no repository."""
    file = file / "improve.md" if file.is_dir() else file
    refuse_loop_file(file)
    spec = load_spec(file)
    if wants_json():
        echo_json(spec_to_json(spec))
    else:
        echo(click.style("✓ ", fg="green") + printable(f"{file} is valid: {spec.name}"))
        for line in _description(spec):
            echo(line)
    for number, note in enumerate(_notes(spec)):
        echo(("" if number or wants_json() else "\n") + click.style(f"! {note}", fg="yellow"), err=True)


def _description(spec: Spec) -> Iterator[str]:
    for section in SECTIONS:
        shown = [(key, "\n".join(texts_of(key, spec))) for key in KEYS if key.section == section]
        if any(text for _, text in shown):
            yield click.style(f"\n{section}", bold=True)
        for key, text in shown:
            for number, line in enumerate(printable(text).split("\n") if text else ()):
                yield f"  {'' if number else key.name:<14} {line}"
    if spec.instructions:
        yield click.style("\nInstructions", bold=True)
        yield f"  {count(len(spec.instructions.split()), 'word')} for the agent"


def _notes(spec: Spec) -> Iterator[str]:
    if not spec.check.test and not objective_for(spec.check).iterates:
        yield "There is no `test`, so nothing stops a change that breaks the code but scores well."
    try:
        check_names(spec.agent)
    except UsageError as error:  # Only a note: the provider may be installed where the run will be.
        yield printable(f"{error.message} {error.remedy}")
    if spec.stop.unbounded:
        yield f"There is no stop rule, so `stale: {DEFAULT_STALE}` applies."
    for key in KEYS:
        if key.kind == "command" and re.search("[\u00a0“”]", key.value(spec) or ""):
            yield f"`{key.name}` holds a no-break space or curly quotes, which bash takes for letters."
    if late := re.search(rf"(?im)^#+ *({'|'.join(SECTIONS)}) *\n+[-* ]*[\w-]+\**:", spec.instructions):
        yield f"`## {late[1]}` comes after `## Instructions`, so it is only text for the agent. Move it up."
