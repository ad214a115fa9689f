"""Readiness: resolving the scope to a list of files."""

from dataclasses import replace

from autoimprove.dialog import Question
from autoimprove.journal.settings import settings_of
from autoimprove.journal.setup import Setup
from autoimprove.readiness.answers import Answers
from autoimprove.readiness.problem import Problem
from autoimprove.spec.model import Spec
from autoimprove.spec.scope import Scope
from autoimprove.spec.scripts import task_scripts
from autoimprove.system.checkout_config import CheckoutConfig
from autoimprove.system.project import Project
from autoimprove.text import some


def resolve_scope(
    project: Project, spec: Spec, answers: Answers, spec_name: str, commit: str
) -> tuple[Scope, Setup] | Problem:
    """The scope, and the start of a Setup that locks it."""
    files = project.files(commit)

    def read(path: str) -> str:
        return project.repo.read_blob(f"{commit}:{project.to_root(path)}").decode(errors="replace")

    commands = "\n".join(each for each in spec.check.commands if each != spec.check.setup)
    setup = Setup(
        commit,
        spec_name,
        CheckoutConfig(),
        task_scripts=tuple(task_scripts(commands, files, read)),
        settings=settings_of(spec),
    )
    scope = setup.scope(project, spec)
    if scope.phrases:
        if answers.phrases != scope.phrases or set(answers.phrase_files).isdisjoint(files):
            text = (
                f"The scope is in plain words ({some(scope.phrases)}), and no list of files has been agreed."
            )
            remedy = "Name paths or globs under `scope`, or run `autoimprove` to choose the files."
            return Problem("Scope", text, remedy, "phrases", "no files chosen", items=scope.phrases)
        setup = replace(setup, resolved=answers.phrase_files)
        scope = setup.scope(project, spec)
    if scope.files or scope.takes_new_migrations:
        return scope, setup
    text = " ".join([f"`scope: {', '.join(spec.change.scope)}` leaves no file to change.", *scope.warnings])
    remedy = f"Set `scope` to paths or globs, relative to {project.folder}."
    question = Question("scope", "Which files may the agent change?")
    return Problem("Scope", text, remedy, "empty_scope", "no file to change", question=question)


def scope_warnings(scope: Scope) -> list[str]:
    unmatched = [f"No committed file matches {some(scope.unmatched)} in `scope`."] if scope.unmatched else []
    # Holdout files may be git-ignored, which `config_for` checks.
    return [*unmatched, *(each for each in scope.warnings if "`holdout-files`" not in each)]
