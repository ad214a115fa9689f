"""Asking the user to confirm commands and to grant access. Their answers are kept outside the repository."""

from collections.abc import Sequence
from textwrap import indent

from autoimprove.dialog import Dialog
from autoimprove.errors import NotReady
from autoimprove.readiness import consent
from autoimprove.readiness.problem import Problem
from autoimprove.spec.model import Spec
from autoimprove.system import confirmations
from autoimprove.system.project import Project

# The terms of an agent's draft. They were confirmed with no access, and as the last question of the evening.
DRAFT = "draft"


def confirm(
    project: Project, dialog: Dialog, spec: Spec, files: Sequence[str] = (), subject: str = "commands"
) -> None:
    """Ask, unless these terms were confirmed before. A closed loop's hook passes a subject of its own."""
    if consent.is_confirmed(project, spec, subject):
        return
    dialog.say(indent(consent.unconfirmed(confirmations.recall(project, subject), spec, files).text, "  "))
    if subject == "commands" and consent.may_offer_exec(spec):
        dialog.say("  To try its edits, the agent may also run commands of its own in the sandbox (`tools`).")
    if dialog.ask(consent.CONFIRM) != "yes":
        raise NotReady(
            "Not confirmed, so nothing was run.", "Change what you do not agree with, then run this again."
        )
    remember(project, spec, subject)


def remember(project: Project, spec: Spec, subject: str = "commands") -> None:
    """Note that the user has confirmed it."""
    confirmations.remember(project, subject, consent.terms(spec))
    if subject == "commands" and consent.may_offer_exec(spec):
        confirmations.remember(project, "exec", True)


def note_narrower(project: Project, spec: Spec) -> None:
    """Less access needs no question, but going back to more does."""
    if consent.is_confirmed(project, spec) and confirmations.recall(project, "commands") != consent.terms(
        spec
    ):
        confirmations.remember(project, "commands", consent.terms(spec))


def grant(project: Project, dialog: Dialog, problem: Problem) -> None:
    if not agrees(dialog, problem):
        raise problem.as_error()
    remember_grants(project, problem.items)


def agrees(dialog: Dialog, problem: Problem) -> bool:
    """Show the problem, and ask its question."""
    assert problem.question
    dialog.say(f"  {problem.text}")
    return dialog.ask(problem.question) == "yes"


def remember_grants(project: Project, texts: Sequence[str]) -> None:
    if texts:
        agreed = confirmations.recall(project, "grants") or ()
        confirmations.remember(project, "grants", list(dict.fromkeys([*agreed, *texts])))
