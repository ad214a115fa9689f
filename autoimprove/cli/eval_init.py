"""`autoimprove eval-init`."""

from dataclasses import asdict
from pathlib import Path

import click

from autoimprove.cli.json_output import echo_json
from autoimprove.cli.options import dialog_options
from autoimprove.dialog import Dialog
from autoimprove.errors import UsageError
from autoimprove.spec.parser import load_spec
from autoimprove.wizard.evals.guided import adopt, eval_init, fields_text
from autoimprove.wizard.evals.kinds import KINDS, Grading
from autoimprove.wizard.guide import make_guide


@click.command("eval-init")
@click.option(
    "--type", "kind", type=click.Choice(KINDS, case_sensitive=False), help="What to measure (detected)."
)
@click.option(
    "--from",
    "source",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Import cases from this CSV or JSONL file.",
)
@click.option("--grader", metavar="FUNCTION|COMMAND", help="Mark each answer with this, from 0 to 1.")
@click.option(
    "--rubric", metavar="TEXT", help="Have a model mark by this. --grader is the command that asks it."
)
@click.option(
    "--concurrency", type=click.IntRange(1, 256), default=1, metavar="N", help="Cases to run at once."
)
@dialog_options
def eval_init_command(
    dialog: Dialog,
    kind: str | None,
    source: Path | None,
    grader: str | None,
    rubric: str | None,
    concurrency: int,
) -> None:
    """Write an eval script and its cases, try them, and put them in improve.md."""
    guide = make_guide(dialog)
    if rubric and not grader:
        raise UsageError(
            "--rubric needs a model to mark by it.",
            "Add a command that asks one, such as --grader 'claude -p'.",
        )
    grading = Grading(grader, rubric, concurrency)
    if guide.spec_path.is_file():
        load_spec(guide.spec_path, require_run=False)  # A fault in it should come before the questions.
    setup = eval_init(guide, kind=kind, source=source, grading=None if grading == Grading() else grading)
    written = list(guide.written)
    adopted = guide.spec_path.is_file() and adopt(guide, setup)
    if not guide.spec_path.is_file():
        dialog.say(
            f"For the Check section of improve.md, which `autoimprove` will offer to write:\n{fields_text(setup)}"
        )
    guide.offer_commit()
    echo_json({**asdict(setup), "written": written, "adopted": adopted})
