"""Options that the commands which run something share."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from autoimprove.cli.json_output import json_option
from autoimprove.errors import UsageError
from autoimprove.spec.units import parse_duration
from autoimprove.ui.dialog import TerminalDialog

allow_dirty_option = click.option(
    "--allow-dirty", is_flag=True, help="Start from HEAD, and leave local edits alone."
)


def read_with(read: Callable[[str], float]) -> Callable[..., float | None]:
    """The callback for an option whose value is written as it would be in improve.md."""

    def callback(context: click.Context, option: click.Parameter, text: str | None) -> float | None:
        try:
            return None if text is None else read(text)
        except ValueError as error:
            raise UsageError(f"{option.opts[0]}: {error}", f"See `{context.command_path} --help`.") from None

    return callback


def run_options(command: Callable[..., None]) -> Callable[..., None]:
    """Those that `run` and `start` share. Each is passed by the name of its field in `Flags`."""
    options = (
        click.option("--fresh", is_flag=True, help="Archive the earlier run and start anew."),
        allow_dirty_option,
        click.option(
            "--rounds", type=click.IntRange(min=1), metavar="N", help="Most experiments in the whole run."
        ),
        click.option(
            "--budget",
            "budget_s",
            metavar="TIME",
            callback=read_with(parse_duration),
            help="Most running time, such as 4h.",
        ),
    )
    for option in reversed(options):
        command = option(command)
    return command


def dialog_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add --yes, --headless, --answer and --json, and pass the command its `dialog`."""

    @click.option("-y", "--yes", is_flag=True, help="Accept every default answer.")
    @click.option("--headless", is_flag=True, help="Never ask; exit 3 where a person is needed.")
    @click.option("--answer", multiple=True, metavar="ID=VALUE", help="Answer one question in advance.")
    @json_option
    @wraps(command)
    def with_dialog(*, yes: bool, headless: bool, answer: tuple[str, ...], **rest: Any) -> None:
        if malformed := [each for each in answer if "=" not in each]:
            raise UsageError(f"--answer {malformed[0]} names no question.", "Write it as --answer ID=VALUE.")
        answers = dict(each.split("=", 1) for each in answer)
        dialog = TerminalDialog(yes=yes, headless=headless, answers=answers)
        click.get_current_context().call_on_close(dialog.mention_unused_answers)
        command(dialog=dialog, **rest)

    return with_dialog
