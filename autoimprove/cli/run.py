"""`autoimprove run`."""

import sys
from pathlib import Path
from typing import Any, NoReturn

import click

from autoimprove.cli.json_output import echo_json
from autoimprove.cli.options import dialog_options, run_options
from autoimprove.clients.headless import Flags, Launch, exit_code
from autoimprove.clients.opening import bounded
from autoimprove.dialog import Dialog
from autoimprove.extras.loops.loop_file import refuse_loop_file
from autoimprove.extras.loops.opening import opening_for
from autoimprove.journal.file import load_state
from autoimprove.journal.state import RunState
from autoimprove.objectives.choose import summary_json
from autoimprove.readiness.plan import Options
from autoimprove.spec.model import Spec
from autoimprove.system.project import Project
from autoimprove.system.store import Store
from autoimprove.ui.dialog import TerminalDialog
from autoimprove.ui.output import echo
from autoimprove.ui.progress import run_progress
from autoimprove.ui.summary import print_summary
from autoimprove.wizard.guide import SPEC_NAME, Guide, make_guide
from autoimprove.wizard.ready import Wizard
from autoimprove.wizard.start import set_up, split_wish


@click.command("run")
@click.argument("argument", metavar="[FILE | WISH]", required=False)
@click.option("--again", is_flag=True, help="Go on for another night, from today's HEAD.")
@run_options
@click.option("--detach", is_flag=True, help="After readiness, go on in the background.")
@click.option("--provider", metavar="NAME", help="The agent, in place of improve.md's.")
@click.option("--command", metavar="CMD", help="The program for the provider command or acp.")
@click.option("--model", metavar="NAME", help="The model, in place of improve.md's.")
@click.option("--parallel", type=click.IntRange(1, 256), metavar="N", help="Proposals at once.")
@click.option("--cluster", metavar="ADDRESS", help="Evaluate on this Ray cluster.")
@click.option(
    "--export",
    "program",
    is_flag=False,
    flag_value="program.md",
    metavar="[PATH]",
    help="Run nothing; write a program.md that any agent can follow alone.",
)
@dialog_options
def run_command(
    argument: str | None, detach: bool, program: str | None, dialog: TerminalDialog, **options: Any
) -> None:
    """Set up what is missing, then improve until a stop rule fires.

    FILE is the improve.md. With a WISH, such as "make parsing faster", an agent drafts that file first.
    An unfinished run is resumed, and so is a finished one whose stop rules were raised.
    """
    file, wish = split_wish(argument)
    refuse_loop_file(file)
    flags, guide = Flags(**options), make_guide(dialog, file)
    if wish or program is None:
        set_up(guide, wish, flags.adjust(Spec("")).agent)
    if program is not None:
        _export(guide, flags, program)
        return
    run_and_exit(guide, flags, dialog, detach=detach)


def _export(guide: Guide, flags: Flags, wanted: str) -> None:
    from autoimprove.extras.export.program import write_program

    path = Path(wanted, "program.md") if Path(wanted).is_dir() or wanted.endswith("/") else Path(wanted)
    write_program(guide, bounded(flags.adjust(Wizard(guide).read_spec(Options())), sees_cost=False), path)
    guide.dialog.say(f'Wrote {path}. Tell any coding agent: "Follow {path}".')
    guide.dialog.say("It will do its own measuring, so check its result with `autoimprove verify BRANCH`.")
    echo_json({"path": str(path.absolute())})


def run_and_exit(guide: Guide, flags: Flags, dialog: TerminalDialog, *, detach: bool = False) -> NoReturn:
    cluster = None
    if flags.cluster is not None:
        from autoimprove.extras.ray_cluster.link import ClusterLink

        cluster = ClusterLink(flags.cluster, guide.project, dialog)
    launch = Launch(Wizard(guide), flags, opening_for, cluster=cluster)
    with launch.ready() as run:
        detach = detach and not launch.over
        if not detach:
            echo()
            with run_progress() as progress:
                can_ask = dialog.interactive or (dialog.has_terminal and run.spec.stop.stuck == "pause")
                launch.run(run, progress, progress.ask_hint if can_ask else None)
    if not detach:
        conclude(run.state, guide.project.folder)
    pid, store = launch.detach(), guide.project.store
    echo(f"Running in the background as process {pid}, with its output in {store.log}.")
    echo("Follow it with `autoimprove watch`, and end it with `autoimprove stop`.")
    if state := load_state(store):
        echo_json({**summary_json(state), "pid": pid})
    sys.exit(0)


def wizard_of(store: Store, state: RunState, dialog: Dialog) -> Wizard:
    """For a command that runs the checks of a run that exists."""
    project, spec_name = Project.of(store), state.setup.spec_path if state.setup else SPEC_NAME
    return Wizard(Guide(project, dialog, project.folder / spec_name))


def conclude(state: RunState, folder: Path) -> NoReturn:
    echo()
    print_summary(state, folder)
    echo_json(summary_json(state))
    sys.exit(exit_code(state))
