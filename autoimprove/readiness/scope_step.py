"""Readiness: resolving the scope to a list of files, and having it confirmed."""

from dataclasses import replace

from autoimprove.dialog import Question
from autoimprove.errors import NotReady
from autoimprove.journal.setup import Setup
from autoimprove.readiness import consent
from autoimprove.spec.model import Spec
from autoimprove.spec.scope import Scope
from autoimprove.spec.scripts import task_scripts
from autoimprove.system import confirmations
from autoimprove.system.checkout_config import CheckoutConfig
from autoimprove.text import count, some
from autoimprove.wizard.guide import Guide


def lock_scope(guide: Guide, spec: Spec, commit: str) -> tuple[Scope, Setup] | None:
    """The scope, and the start of a plan that locks it. None if improve.md was changed and must be read again."""
    project, dialog = guide.project, guide.dialog
    scope, setup = resolve_scope(guide, spec, commit)
    if not scope.files:
        why = " ".join(scope.warnings)
        problem = f"`scope: {', '.join(spec.change.scope)}` leaves no file to change. {why}".strip()
        dialog.step("Scope", False, "no file to change")
        if not dialog.interactive:
            raise NotReady(problem, f"Set `scope` to paths or globs, relative to {project.folder}.")
        dialog.say(f"  {problem}")
        guide.set_field("scope", dialog.ask(Question("scope", "Which files may the agent change?")))
        return None
    consent.confirm(project, dialog, spec, scope.files)
    dialog.step("Scope", True, f"{count(len(scope.files), 'file')}: {some(scope.files, 3)}")
    if scope.unmatched:
        dialog.warn(f"No committed file matches {some(scope.unmatched)} in `scope`.")
    for warning in scope.warnings:
        # Holdout files may be git-ignored; the eval step checks for those.
        if "`holdout-files`" not in warning:
            dialog.warn(warning)
    return scope, setup


def resolve_scope(guide: Guide, spec: Spec, commit: str) -> tuple[Scope, Setup]:
    project = guide.project
    commands = "\n".join(each for each in spec.check.commands if each != spec.check.setup)
    setup = Setup(
        commit,
        guide.spec_name,
        CheckoutConfig(),
        task_scripts=tuple(
            task_scripts(
                commands,
                project.files(commit),
                lambda path: project.repo.read_blob(f"{commit}:{project.to_root(path)}").decode(
                    errors="replace"
                ),
            )
        ),
    )
    scope = setup.scope(project, spec)
    if scope.phrases:
        setup = replace(setup, resolved=_locked_files(guide, spec, scope, project.files(commit)))
        scope = setup.scope(project, spec)
    return scope, setup


def _locked_files(guide: Guide, spec: Spec, scope: Scope, files: list[str]) -> tuple[str, ...]:
    from autoimprove.wizard.scope_phrase import resolve_phrases

    locked = confirmations.recall(guide.project, "phrases")
    if locked and locked["phrases"] == list(scope.phrases) and set(locked["files"]) & set(files):
        return tuple(locked["files"])
    chosen = resolve_phrases(
        guide, spec, scope.phrases, [path for path in files if not scope.is_holdout(path)]
    )
    confirmations.remember(guide.project, "phrases", {"phrases": scope.phrases, "files": chosen})
    return tuple(chosen)
