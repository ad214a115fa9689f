"""Putting what `init` is about to write through `check`, in a closed sandbox, since nobody has confirmed it yet."""

from dataclasses import replace

from autoimprove.errors import NotReady
from autoimprove.execute import executors
from autoimprove.readiness import consent
from autoimprove.readiness.answers import Answers
from autoimprove.readiness.check import Memory, Readiness
from autoimprove.readiness.git_step import preview_commit
from autoimprove.readiness.problem import Problem
from autoimprove.spec.extract import DEFAULT
from autoimprove.spec.grants import parse_grant
from autoimprove.spec.scope import Scope
from autoimprove.wizard.guide import Guide, SetupBroken
from autoimprove.wizard.init.draft import Draft, draft_spec
from autoimprove.wizard.init.stacks.python import python_command
from autoimprove.wizard.init.survey import Survey
from autoimprove.wizard.same.guided import offer_same

# What `init` found by itself gets this long. A verdict takes ten runs or more, so slower is the user's choice.
PATIENCE_S = 90
# For a file that a person wrote these are only advice. Here they show that a guess was wrong.
_WRONG_GUESS = ("not_slower", "small_share", "fallback")


def require_a_place_to_try(guide: Guide) -> None:
    try:
        guide.project.repo.head()
        executors.executor_for("auto")
    except NotReady as error:
        raise SetupBroken(f"Nothing could be tried. {error.message}", error.remedy) from None


def proved(guide: Guide, kind: str, draft: Draft) -> Draft:
    """The draft with its `fault`, or else with a `same` script, if the user wants one and it holds."""
    memory: Memory = {}
    if problem := _first_problem(guide, kind, draft, memory):
        guide.dialog.warn(f"{problem.text}\n{problem.remedy}")
        fault = problem.text.partition("\n")[0]
        if problem.kind == "not_slower":  # A run would only warn of it, and then chase this score all night.
            return without_measure(guide, draft, f"`{draft.run}` was left out. {fault}")
        return replace(draft, fault=fault)
    spec = draft_spec(kind, draft)
    scope = Scope(spec, files=guide.project.files()).files
    if draft.caution or not (same := offer_same(guide, spec, scope, confirm=False)):
        return draft
    protected = replace(draft, test_files=(*draft.test_files, *same.protected))
    with_same = replace(protected, same=same.command)
    if problem := _first_problem(guide, kind, with_same, memory):
        guide.dialog.warn(f"`{same.command}` was left out of {guide.spec_name}. {problem.text}")
        return protected
    return with_same


def without_measure(guide: Guide, draft: Draft, fault: str, script: str = "bench.py") -> Draft:
    """improve.md has to have a `run`, so it names a script that is still to be written."""
    script = guide.free_path(script)
    run = f"{python_command(Survey(guide.project.folder))} {script}"
    return replace(draft, run=run, score=DEFAULT, guards=(), fault=f"{fault} {script} does not exist yet.")


def _first_problem(guide: Guide, kind: str, draft: Draft, memory: Memory) -> Problem | None:
    project = guide.project
    # What the user agreed to when the command was first tried.
    spec = consent.with_grants(draft_spec(kind, draft), map(parse_grant, Answers.stored(project).grants))
    if kind == "ml":
        spec = replace(spec, check=replace(spec.check, timeout_s=PATIENCE_S))
    try:
        require_a_place_to_try(guide)
    except SetupBroken as error:
        return Problem.raised("Sandbox", error)
    guide.dialog.say("Checking it...")
    commit = preview_commit(project, list(project.repo.uncommitted()))
    readiness = Readiness(project, spec, Answers.confirming(spec), commit=commit, closed=True, memory=memory)
    problem = next(readiness.problems(), None)
    return problem or next((each for each in readiness.advice if each.kind in _WRONG_GUESS), None)
