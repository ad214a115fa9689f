"""Giving a command that set-up tries the git-ignored files and the access that it turns out to need."""

from autoimprove.dialog import NeedsAnswer
from autoimprove.errors import NotReady
from autoimprove.execute.completed import Completed
from autoimprove.execute.withheld import suspects
from autoimprove.readiness import missing, needs
from autoimprove.readiness.commands_step import not_granted
from autoimprove.spec.model import Spec
from autoimprove.system import confirmations
from autoimprove.system.checkout_config import CheckoutConfig
from autoimprove.system.credentials import is_credential_file
from autoimprove.wizard import ready_consent
from autoimprove.wizard.guide import Guide, ScratchCheckout


def run_with_links(
    guide: Guide, scratch: ScratchCheckout, command: str, *, pipefail: bool = False
) -> Completed:
    """Run the command, and again with whatever its output says that it lacks."""
    while True:
        done = scratch.run(command, pipefail=pipefail)
        # A harness exits with 0 when only some of its cases fail.
        failed = not done.ok or "FAIL " in done.stdout
        if not (failed and (_link(guide, scratch, done) or _grant(guide, scratch, done))):
            return done


def _link(guide: Guide, scratch: ScratchCheckout, done: Completed) -> bool:
    root = guide.project.repo.work_tree
    ignored = needs.linkable(guide.project, Spec("")) if guide.may_link else []
    lacking = [path for path in ignored if missing.misses(done, path) and path not in scratch.links]
    if lacking := [path for path in lacking if not is_credential_file(root / path)]:
        scratch.link(lacking)
        guide.linked += lacking
    return bool(lacking)


def _grant(guide: Guide, scratch: ScratchCheckout, done: Completed) -> bool:
    """The output only hints at these, so readiness finds out again which the run gets."""
    project, config = guide.project, scratch.checkout.config
    wanted = [grant for grant in suspects(done, project, config) if grant.kind != "write"]
    if not wanted or config.sandbox != "auto":
        return False
    agreed = confirmations.recall(project, "grants") or ()
    if new := [grant for grant in wanted if grant.text not in agreed]:
        try:
            ready_consent.grant(project, guide.dialog, not_granted(new))
        except NeedsAnswer:
            raise
        except NotReady:
            return False
    scratch.allow(wanted)
    return True


def remedy_for(guide: Guide, command: str, done: Completed | None, *, is_eval: bool = False) -> str | None:
    return missing.remedy_for(guide.project, CheckoutConfig(), command, done, is_eval=is_eval)
