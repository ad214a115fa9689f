"""What a guard's command needs beyond the sandbox. It is found once, when the guard is installed."""

from autoimprove.dialog import Dialog
from autoimprove.readiness.answers import Answers
from autoimprove.readiness.check import Readiness
from autoimprove.spec.model import Spec
from autoimprove.system.project import Project
from autoimprove.wizard import ready_consent
from autoimprove.wizard.guide import apart


def find(project: Project, dialog: Dialog, spec: Spec) -> dict[str, list[str]]:
    """The `allow` and the `links`, to be stored. The commands have been confirmed, and may well fail today."""
    grants, links = [grant.text for grant in spec.check.allow], list[str]()
    if head := project.repo.resolve("HEAD"):
        readiness = Readiness(project, spec, Answers.confirming(spec), commit=head)
        with apart(project):
            problems = list(readiness.problems())
        for problem in problems:
            if problem.kind == "allow":
                ready_consent.grant(project, dialog, problem)
                grants += problem.items
            elif problem.step != "Tests" and not problem.failure:
                raise problem.as_error()
        links += readiness.tried.subject.config.links
    return {"allow": grants, "links": links}
