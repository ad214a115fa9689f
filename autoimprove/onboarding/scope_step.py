"""Readiness: resolving the scope to a list of files, and having it confirmed."""

from autoimprove.core.config import Spec
from autoimprove.core.dialog import Question
from autoimprove.core.errors import NotReady
from autoimprove.core.text import count, some
from autoimprove.onboarding import consent
from autoimprove.onboarding.guide import Guide
from autoimprove.spec.scope import Scope
from autoimprove.system import confirmations


def settle_scope(guide: Guide, spec: Spec, commit: str) -> tuple[Scope, tuple[str, ...] | None] | None:
    """The scope, and the locked files of its phrases. None if improve.md was changed and must be read again."""
    project, dialog = guide.project, guide.dialog
    files = project.files(commit)
    scope, resolved = Scope(spec, spec_path=guide.spec_name, files=files), None
    if scope.phrases:
        resolved = locked_files(guide, spec, scope, files)
        scope = Scope(spec, spec_path=guide.spec_name, files=files, resolved=resolved)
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
    return scope, resolved


def locked_files(guide: Guide, spec: Spec, scope: Scope, files: list[str]) -> tuple[str, ...]:
    from autoimprove.onboarding.scope_phrase import resolve_phrases

    locked = confirmations.recall(guide.project, "phrases")
    if locked and locked["phrases"] == list(scope.phrases) and set(locked["files"]) & set(files):
        return tuple(locked["files"])
    chosen = resolve_phrases(
        guide, spec, scope.phrases, [path for path in files if not scope.is_holdout(path)]
    )
    confirmations.remember(guide.project, "phrases", {"phrases": scope.phrases, "files": chosen})
    return tuple(chosen)
