"""On a branch that has moved, the merged result is code that the run never tested."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from autoimprove.errors import SpecError
from autoimprove.journal.settings import settings_of
from autoimprove.journal.setup import Setup
from autoimprove.journal.state import RunState
from autoimprove.merge.selection import DidNotHold
from autoimprove.spec.parser import load_spec
from autoimprove.system.project import Project
from autoimprove.text import one_line

if TYPE_CHECKING:  # Most merges measure nothing, and need not load that code.
    from autoimprove.objectives.verification import Verifier


def is_untested(project: Project, state: RunState, head: str, result: str) -> bool:
    """Whether the user's own commits make `result` differ from all that the run kept, or check it otherwise."""
    if not state.setup or head == state.base_commit:
        return False
    spec_path = project.to_root(state.setup.spec_path)

    def differ(one: str, other: str) -> bool:
        return any(each.path != spec_path for each in project.repo.changes(one, other))

    tested = [each.commit for each in reversed(state.kept) if each.commit]
    if differ(state.base_commit, head) and all(differ(commit, result) for commit in tested):
        return True
    return _has_other_checks(project, state.setup)


def _has_other_checks(project: Project, setup: Setup) -> bool:
    try:
        now = settings_of(load_spec((project.folder / setup.spec_path).resolve()))
    except SpecError:
        return False  # People delete improve.md once they have their gain.
    return any(now.get(key) != setup.settings.get(key) for key in ("build", "test", "same"))


def check_merged(verifier: "Verifier", head: str, result: str, say: Callable[[str], None]) -> bool:
    """Whether there was anything to run. Raises DidNotHold if `build`, `test` or `same` fails on `result`."""
    check = verifier.spec.check
    if not (check.build or check.test or check.same):
        return False
    say("Your branch has moved since the run, so the merged result is checked first, in a workspace.")
    if not (fault := verifier.fault(head, result)):
        return True
    reason = one_line(fault.reason, 600).rstrip(".")
    if verifier.fault(head, head):
        raise DidNotHold(
            f"The merged result fails, so nothing was changed: {reason}. Your branch also fails without the changes.",
            "Mend your branch first. To go on without this check, add --force.",
        )
    raise DidNotHold(
        f"The changes fail together with your newer commits, so nothing was changed: {reason}.",
        "`autoimprove --again` judges each of them on your branch. To go on without this check, add --force.",
    )
