"""Options that several commands share."""

from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

from autoimprove.errors import UsageError

if TYPE_CHECKING:  # Most commands start without these.
    from autoimprove.dialog import Dialog
    from autoimprove.journal.state import RunState
    from autoimprove.system.store import Store
    from autoimprove.wizard.ready import Wizard

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document on stdout.")


def dialog_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add --yes, --headless, --answer and --json, and pass the command `dialog` and `as_json`."""

    @click.option("-y", "--yes", is_flag=True, help="Accept every default answer.")
    @click.option("--headless", is_flag=True, help="Never ask; exit 3 where a person is needed.")
    @click.option("--answer", multiple=True, metavar="ID=VALUE", help="Answer one question in advance.")
    @json_option
    @wraps(command)
    def with_dialog(
        *, yes: bool, headless: bool, answer: tuple[str, ...], as_json: bool, **rest: Any
    ) -> None:
        from autoimprove.ui.dialog import TerminalDialog

        if malformed := [each for each in answer if "=" not in each]:
            raise UsageError(f"--answer {malformed[0]} names no question.", "Write it as --answer ID=VALUE.")
        answers = dict(each.split("=", 1) for each in answer)
        dialog = TerminalDialog(yes=yes, headless=headless, answers=answers, to_stderr=as_json)
        click.get_current_context().call_on_close(dialog.mention_unused_answers)
        command(dialog=dialog, as_json=as_json, **rest)

    return with_dialog


def wizard_of(store: "Store", state: "RunState", dialog: "Dialog") -> "Wizard":
    """For a command that runs the checks of a run that exists."""
    from autoimprove.system.project import Project
    from autoimprove.wizard.guide import SPEC_NAME, Guide
    from autoimprove.wizard.ready import Wizard

    project = Project.of(store)
    return Wizard(
        Guide(project, dialog, project.folder / (state.setup.spec_path if state.setup else SPEC_NAME))
    )
