"""eval-init's entry points, for the command of that name and for init and readiness."""

from pathlib import Path

from autoimprove.dialog import Question
from autoimprove.errors import UsageError
from autoimprove.spec.keys import KEYS
from autoimprove.spec.parser import load_spec, read_spec_text
from autoimprove.spec.writer import format_field, texts_of, with_field
from autoimprove.system.files import write_atomically
from autoimprove.wizard.evals.commands import read_command
from autoimprove.wizard.evals.graded import graded_eval
from autoimprove.wizard.evals.kinds import GRADED, KINDS, TRAINED, Grading
from autoimprove.wizard.evals.setup import EvalSetup, keep_for_init
from autoimprove.wizard.evals.timing import timing_eval
from autoimprove.wizard.guide import Guide
from autoimprove.wizard.init.draft import without_mark
from autoimprove.wizard.init.kinds import guess_kinds
from autoimprove.wizard.init.stack import stack_of
from autoimprove.wizard.init.stacks.python import script_command
from autoimprove.wizard.init.survey import Survey


def eval_init(
    guide: Guide, *, kind: str | None = None, source: Path | None = None, grading: Grading | None = None
) -> EvalSetup:
    """Write a working eval, but not improve.md. A kind with no harness asks for a command.

    `source` is a file of cases. Nothing is written until the eval has worked in a throwaway checkout.
    """
    kind = kind or _ask_for_kind(guide, (*GRADED, TRAINED) if source or grading else KINDS)
    if kind in (*GRADED, TRAINED):
        train = _ask_for_training(guide) if kind == TRAINED else None
        setup = graded_eval(guide, GRADED.get(kind, GRADED["automl"]), source, grading or Grading(), train)
    elif source or grading:
        raise UsageError(
            f"A {kind} eval takes no cases.",
            f"--from and --grader go with {', '.join(GRADED)} and {TRAINED}.",
        )
    else:
        setup = timing_eval(guide) if kind == "perf" else read_command(guide)
    keep_for_init(guide.project, kind, setup)
    return setup


def adopt(guide: Guide, setup: EvalSetup) -> bool:
    """Put the eval into an existing improve.md, if the user agrees. Its lists are added to, not replaced."""
    spec = load_spec(guide.spec_path, require_run=False)
    old = spec.check
    guide.dialog.say(fields_text(setup))
    replacing = f", in place of `{old.run}`" if old.run and old.run != setup.run else ""
    if not guide.dialog.confirm("eval-adopt", f"Put that in {guide.spec_path.name}{replacing}?"):
        return False
    kept = {key.name: texts_of(key, spec) for key in KEYS}
    text = without_mark(read_spec_text(guide.spec_path))
    for key, value in setup.fields().items():
        merged = value if isinstance(value, str) else tuple(dict.fromkeys((*kept[key], *value)))
        text = with_field(text, key, merged)
    if old.holdout and not setup.holdout:  # It printed the old score.
        text = with_field(text, "holdout", "")
    # One write, since a new `run` with the old `score` would measure nonsense.
    write_atomically(guide.spec_path.resolve(), text)
    if replacing and spec.stop.target is not None:
        guide.dialog.warn("`target` was set for the old score. Check that it still fits.")
    return True


def fields_text(setup: EvalSetup) -> str:
    lines = (line for key, value in setup.fields().items() for line in format_field(key, value).split("\n"))
    return "\n".join(f"  {line}" for line in lines)


def _ask_for_training(guide: Guide) -> str:
    spec, survey = guide.spec_if_any(), Survey(guide.project.folder)
    scripts = (script_command(survey, path) for path in survey.named(r"(^|/)train[^/]*\.py$"))
    earlier = spec.check.run if spec and "score.py" not in (spec.check.run or "") else None
    text = "Which command trains the model and saves it?"
    return guide.dialog.ask(Question("eval-train", text, earlier or next(scripts, None)))


def _ask_for_kind(guide: Guide, choices: tuple[str, ...]) -> str:
    survey = Survey(guide.project.folder)
    guess = next((each for each in guess_kinds(survey, stack_of(survey)) if each.kind in choices), None)
    if guess:
        guide.dialog.say(f"This looks like {guess.kind}: {guess.why[0]}.")
    default = guess.kind if guess else "command" if "command" in choices else "prompt"
    return guide.dialog.ask(
        Question("eval-type", f"What kind of eval: {', '.join(choices)}?", default, choices)
    )
