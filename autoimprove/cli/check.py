"""`autoimprove check`."""

import sys
from pathlib import Path

import click

from autoimprove.cli.json_output import echo_json, wants_json
from autoimprove.cli.options import dialog_options
from autoimprove.clients.agents import Agents
from autoimprove.errors import EXIT_NOT_READY, SpecError
from autoimprove.extras.loops.loop_file import refuse_loop_file
from autoimprove.extras.loops.opening import as_it_runs
from autoimprove.readiness.plan import Options, Plan
from autoimprove.readiness.problem import Problem
from autoimprove.spec.parser import load_spec
from autoimprove.text import count, printable
from autoimprove.ui.dialog import TerminalDialog
from autoimprove.ui.output import echo
from autoimprove.wizard.guide import Guide, apart, make_guide
from autoimprove.wizard.ready import Wizard


@click.command("check")
@click.argument("file", required=False, type=click.Path(path_type=Path))
@click.option("--allow-dirty", is_flag=True, help="Check HEAD, and leave local edits out.")
@click.option("--draft", is_flag=True, help="Hold the uncommitted set-up to the rules for an agent's draft.")
@dialog_options
def check_command(*, file: Path | None, allow_dirty: bool, draft: bool, dialog: TerminalDialog) -> None:
    """Try FILE (improve.md) as a run would, and list every problem. Starts no run, and edits nothing."""
    refuse_loop_file(file)
    try:
        found = _check(make_guide(dialog, file), allow_dirty=allow_dirty, draft=draft)
    except SpecError as error:
        found = [Problem.raised("improve.md", error)]
    problems = [] if isinstance(found, Plan) else found
    if wants_json():
        echo_json(
            {"ready": not problems, "problems": [each.as_json() for each in problems], **_details(found)}
        )
    else:
        _show(problems)
    sys.exit(EXIT_NOT_READY if problems else 0)


def _check(guide: Guide, *, allow_dirty: bool, draft: bool) -> Plan | list[Problem]:
    if not guide.spec_path.is_file():
        return [
            Problem("improve.md", f"There is no {guide.spec_name}.", "Write one, or run `autoimprove init`.")
        ]
    spec = as_it_runs(load_spec(guide.spec_path))
    guide.dialog.step("improve.md", True, spec.name)
    with apart(guide.project):
        if draft:
            from autoimprove.wizard.drafting.in_chat import check_draft

            return check_draft(guide)
        return Wizard(guide).check(spec, Options(check_agent=Agents().check, allow_dirty=allow_dirty))


def _details(found: Plan | list[Problem]) -> dict[str, object]:
    if not isinstance(found, Plan):
        return {}
    return {
        "advice": [each.as_json() for each in found.advice],
        "allow": found.setup.allow,
        "experiments_per_hour": found.per_hour,
    }


def _show(problems: list[Problem]) -> None:
    for problem in problems:
        step, text, remedy = map(printable, problem.as_json().values())
        echo(f"\n{click.style(f'{step}:', fg='red', bold=True)} {text}\n{remedy}")
    echo(f"\nNot ready: {count(len(problems), 'problem')}." if problems else "\nReady.")
