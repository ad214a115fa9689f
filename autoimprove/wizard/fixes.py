"""What the wizard can do about each of readiness's problems. Each fix changes something, or raises."""

from autoimprove.dialog import NeedsAnswer
from autoimprove.errors import NotReady, SpecError, UsageError
from autoimprove.readiness.plan import Options
from autoimprove.readiness.problem import Problem
from autoimprove.spec.model import Spec
from autoimprove.spec.parser import load_spec
from autoimprove.spec.scope import matches
from autoimprove.system import confirmations
from autoimprove.wizard.guide import SPEC_NAME, Guide

_MENDABLE = ("empty_scope", "measures_checkout", "run_failed", "test_failed", "tests_blind")


def read_or_create_spec(guide: Guide, options: Options) -> Spec:
    """Read improve.md, writing it or its eval first where they are missing."""
    dialog = guide.dialog
    if not guide.spec_path.exists():
        if guide.spec_path.name != SPEC_NAME:
            raise UsageError(
                f"There is no file {guide.spec_name}.", "Check the path, or run `autoimprove init`."
            )
        dialog.step("improve.md", False, "there is none yet")
        # A person can leave at the first real question; a script or an agent has to say so.
        if not (dialog.interactive or dialog.confirm("init", "There is no improve.md. Write one?")):
            raise NotReady("There is no improve.md.", "Write one, or let `autoimprove init` do it.")
        from autoimprove.wizard.init.guided import init

        init(guide, agent=options.adjust(Spec("")).agent)
    try:
        return load_spec(guide.spec_path)
    except SpecError as error:
        load_spec(guide.spec_path, require_run=False)
        try:
            wanted = dialog.confirm("eval-init", f"{guide.spec_name} has no `run`. Set up an eval now?")
        except NeedsAnswer:
            wanted = False
        if not (wanted and write_eval(guide)):
            raise error from None
    return load_spec(guide.spec_path)


def choose_files(guide: Guide, spec: Spec, problem: Problem) -> None:
    """Turn a scope in plain language into files, and lock them."""
    from autoimprove.wizard.scope_phrase import resolve_phrases

    project = guide.project
    files = project.files(project.repo.head())
    hidden = set(matches(spec.check.holdout_files, files))
    chosen = resolve_phrases(guide, spec, problem.items, [path for path in files if path not in hidden])
    confirmations.remember(project, "phrases", {"phrases": problem.items, "files": chosen})


def fix(guide: Guide, spec: Spec, problem: Problem) -> None:
    """Unattended, nothing is mended."""
    dialog, kind, question = guide.dialog, problem.kind, problem.question
    if not dialog.interactive or kind not in _MENDABLE:
        raise problem.as_error()
    dialog.say(f"  {problem.text}")
    if kind == "run_failed":
        _repair_eval(guide, spec, problem)
    elif kind in ("test_failed", "tests_blind"):
        if not dialog.confirm("bootstrap", "Work on the tests now?"):
            raise NotReady("The tests must run the unchanged code, and pass.", problem.remedy)
        work_on_tests(guide, spec, problem)
    elif kind == "empty_scope" and question:
        guide.set_field("scope", dialog.ask(question))
    elif question and dialog.ask(question) == "yes":
        guide.set_field("workspace", "in-place")
    else:
        raise problem.as_error()


def _repair_eval(guide: Guide, spec: Spec, problem: Problem) -> None:
    from autoimprove.wizard.init.pick_score import pick_number

    done = problem.failure.completed if problem.failure else None
    if done and done.ok and spec.check.scored and (picked := pick_number(guide.dialog, done)):
        guide.set_field("score", picked.extractor)
    elif not (guide.dialog.confirm("eval-init", "Set up a new eval in its place?") and write_eval(guide)):
        raise NotReady("There is no working score yet.", problem.remedy)


def write_eval(guide: Guide, kind: str | None = None) -> bool:
    from autoimprove.wizard.evals.guided import adopt, eval_init

    return adopt(guide, eval_init(guide, kind=kind))


def work_on_tests(guide: Guide, spec: Spec, problem: Problem | None = None) -> None:
    from autoimprove.wizard.bootstrap.guided import bootstrap

    bootstrap(guide, spec, failure=problem.failure.completed if problem and problem.failure else None)
