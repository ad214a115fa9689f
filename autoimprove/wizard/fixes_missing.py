"""Giving a command that set-up tries the git-ignored files and the access that it turns out to need."""

from autoimprove.execute.completed import Completed
from autoimprove.execute.withheld import suspects
from autoimprove.readiness import missing, needs
from autoimprove.readiness.answers import Answers
from autoimprove.readiness.commands_step import not_granted
from autoimprove.spec.grants import Grant
from autoimprove.spec.model import Spec
from autoimprove.system.checkout_config import CheckoutConfig
from autoimprove.system.credentials import is_credential_file
from autoimprove.wizard import ready_consent
from autoimprove.wizard.guide import Guide, ScratchCheckout


def run_with_links(
    guide: Guide, scratch: ScratchCheckout, command: str, *, pipefail: bool = False
) -> Completed:
    """Run the command, and again with whatever its output says that it lacks."""
    granted: list[Grant] = []
    while True:
        done = scratch.run(command, pipefail=pipefail)
        # A harness exits with 0 when only some of its cases fail.
        if done.ok and "FAIL " not in done.stdout:
            # Only now is it more than a hint that they were needed.
            ready_consent.remember_grants(guide.project, [grant.text for grant in granted])
            return done
        if _link(guide, scratch, done):
            continue
        if not (more := _agreed_grants(guide, scratch, done)):
            return done
        scratch.allow(more)
        granted += more


def _link(guide: Guide, scratch: ScratchCheckout, done: Completed) -> bool:
    root = guide.project.repo.work_tree
    ignored = needs.linkable(guide.project, Spec("")) if guide.may_link else []
    lacking = [path for path in ignored if missing.misses(done, path) and path not in scratch.links]
    if lacking := [path for path in lacking if not is_credential_file(root / path)]:
        scratch.link(lacking)
        guide.linked += lacking
    return bool(lacking)


def _agreed_grants(guide: Guide, scratch: ScratchCheckout, done: Completed) -> list[Grant]:
    project, config = guide.project, scratch.checkout.config
    hinted = suspects(done, project, config) if config.sandbox == "auto" else []
    wanted = [grant for grant in hinted if grant.kind != "write"]
    new = [grant for grant in wanted if grant.text not in Answers.stored(project).grants]
    return wanted if not new or ready_consent.agrees(guide.dialog, not_granted(new)) else []


def remedy_for(guide: Guide, command: str, done: Completed | None, *, is_eval: bool = False) -> str | None:
    return missing.remedy_for(guide.project, CheckoutConfig(), command, done, is_eval=is_eval)
