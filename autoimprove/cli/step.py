"""`autoimprove start`, `next` and `try`."""

import shlex
import sys
from pathlib import Path
from typing import Any

import click

from autoimprove.agent.provider import Proposal
from autoimprove.cli.json_output import echo_json, json_option, wants_json
from autoimprove.cli.options import dialog_options, run_options
from autoimprove.cli.reading import nearest_store
from autoimprove.cli.run import conclude
from autoimprove.clients.headless import Flags, exit_code
from autoimprove.clients.step import lifecycle, marker
from autoimprove.clients.step.driver import note_driver
from autoimprove.clients.step.saved_checkout import SavedCheckout
from autoimprove.clients.step.steps import Answer, Steps
from autoimprove.extras.loops.loop_file import refuse_loop_file
from autoimprove.journal.live import read_live_status
from autoimprove.objectives.choose import summary_json
from autoimprove.system.project import Project
from autoimprove.system.resources import render
from autoimprove.system.secrets import redact
from autoimprove.text import printable
from autoimprove.ui.dialog import TerminalDialog
from autoimprove.ui.limits import limits_text
from autoimprove.ui.lines import experiment_line
from autoimprove.ui.output import echo
from autoimprove.ui.summary import print_summary
from autoimprove.wizard.guide import SPEC_NAME, Guide, make_guide
from autoimprove.wizard.ready import Wizard

_wait_option = click.option(
    "--wait",
    type=click.FloatRange(min=0),
    default=90,
    metavar="SECONDS",
    help="How long to wait (90). After that the work goes on in the background.",
)


@click.command("start")
@click.argument("file", required=False, type=click.Path(path_type=Path))
@run_options
@dialog_options
def start_command(file: Path | None, dialog: TerminalDialog, **options: Any) -> None:
    """Set up what is missing, then put the checkout on the run's branch for an agent to edit.

    FILE is the improve.md. An unfinished run is resumed, whether it was headless or in step mode.
    """
    refuse_loop_file(file)
    flags, guide = Flags(**options), _guide(dialog, file)
    with guide.project.store.lock():
        state = lifecycle.start(Wizard(guide), flags.adjust, fresh=flags.fresh, allow_dirty=flags.allow_dirty)
    if not state.stepping:
        conclude(state, guide.project.folder)
    note_driver(guide.project.folder, anew=True)
    dialog.say(f"\nThe checkout is on {state.branch} until the run ends.")
    if guide.project.folder != Path.cwd():
        dialog.say(f"The project folder is another one: cd {shlex.quote(str(guide.project.folder))}")
    dialog.say("Next: autoimprove next")
    echo_json({**summary_json(state), "folder": str(guide.project.folder)})


def _guide(dialog: TerminalDialog, file: Path | None) -> Guide:
    """A bare `start` means the open run, from anywhere in its checkout but another project's folder."""
    if (
        not file
        and (found := marker.find(str(Path.cwd())))
        and (original := SavedCheckout.read(Path(found[1])))
    ):
        folder = Path(found[0], original.prefix)
        if folder == Path.cwd() or (folder.is_dir() and not Path(SPEC_NAME).exists()):
            return make_guide(dialog, Path(original.spec_name), folder)
    return make_guide(dialog, file)


@click.command("next")
@_wait_option
@json_option
def next_command(wait: float) -> None:
    """Print the brief for the next experiment, or the summary once the run has ended."""
    report = _Report()
    answer = report.steps(wait).next()
    brief = answer.brief and answer.brief + render("step.md")
    if brief and not wants_json():
        echo(brief, newline=False)
    report.conclude(answer, "next", {"brief": brief})


@click.command("try")
@click.option("-m", "--message", "title", default="", metavar="TITLE", help="What the edits do, in a line.")
@click.option("--why", default="", metavar="TEXT", help="The reasoning behind them.")
@click.option(
    "--supersedes", type=int, multiple=True, metavar="ID", help="A lesson that this makes obsolete."
)
@click.option(
    "--follow-up", default="", metavar="TEXT", help="Call this a first step, and say what comes next."
)
@_wait_option
@json_option
def try_command(title: str, why: str, supersedes: tuple[int, ...], follow_up: str, wait: float) -> None:
    """Test and measure the edits in the checkout, then commit them or put the files back.

    If the verdict takes longer than --wait, run `autoimprove try` again to collect it.
    """
    report = _Report()
    answer = report.steps(wait).attempt(Proposal(title, why, supersedes, follow_up=follow_up))
    if experiment := answer.experiment:
        echo(experiment_line(answer.state, experiment))
        if experiment.output and not wants_json():
            echo(experiment.output.rstrip())
    report.conclude(answer, "try", experiment.to_json() if experiment else {"status": None})


class _Report:
    """Holds the notes back until the answer has been printed. An error does not lose them."""

    def __init__(self) -> None:
        self._notes: list[str] = []
        self._project = Project.of(nearest_store(stepping=True))
        click.get_current_context().call_on_close(self._flush)

    def steps(self, wait_s: float) -> Steps:
        note_driver(self._project.folder)
        return Steps(self._project, wait_s, lambda note: self._notes.append(printable(redact(note))))

    def conclude(self, answer: Answer, command: str, document: dict[str, Any]) -> None:
        state = answer.state
        echo_json({**document, "pending": answer.pending, "notes": self._notes, "run": summary_json(state)})
        self._flush()
        if answer.pending:
            note_driver(self._project.folder, anew=True)
            live_status = read_live_status(self._project.store)
            phase = f" ({live_status.workers[0].phase})" if live_status and live_status.workers else ""
            echo(f"Still working in the background{phase}. Edit nothing yet.")
            echo(f"Next: autoimprove {command}")
        elif state.stop_reason:
            echo()
            print_summary(state, self._project.folder)
            sys.exit(exit_code(state))
        elif command == "try":
            echo(f"Stop rules: {limits_text(state)}\nNext: autoimprove next")

    def _flush(self) -> None:
        while self._notes:
            echo(self._notes.pop(0))
