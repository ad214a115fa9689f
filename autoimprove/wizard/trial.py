"""Trying the user's answers in a throwaway checkout, with the files and the access that they turn out to need."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TypeVar

from autoimprove.dialog import Dialog
from autoimprove.errors import NotReady, UsageError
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
from autoimprove.wizard.guide import Guide, ScratchCheckout, SetupBroken

T = TypeVar("T")


class DoesNotWork(NotReady):
    """An answer was tried and failed. Where there is a person, they are asked for another."""


def until_it_works(dialog: Dialog, ask_and_try: Callable[[], T]) -> T:
    while True:
        try:
            return ask_and_try()
        except (DoesNotWork, UsageError) as error:
            if not dialog.interactive:
                raise
            dialog.warn(str(error))


@contextmanager
def open_trial(guide: Guide, spec: Spec | None = None) -> Iterator[ScratchCheckout]:
    """A throwaway checkout, with improve.md's `link`, `setup` and `build` if there are any."""
    spec = spec or guide.spec_if_any() or Spec("")
    build = spec.check.build
    # A draft of init's own holds no command that came with the repository's improve.md.
    if (spec.check.setup or build) and not guide.draft:
        guide.confirm_commands(spec)
    with guide.scratch_checkout(spec) as scratch:
        if build and not (done := run_with_links(guide, scratch, build)).ok:
            raise SetupBroken(
                f"`build` {done.failure}:\n{done.tail(600)}", f"Mend `build` in {guide.spec_name}."
            )
        yield scratch


def working(guide: Guide, command: str, limit_s: float | None = None) -> Completed:
    with open_trial(guide) as scratch:
        if limit_s:
            scratch.checkout.config = replace(scratch.checkout.config, timeout_s=limit_s)
        done = run_with_links(guide, scratch, command)
    if not done.ok:
        remedy = (
            missing.remedy_for(guide.project, CheckoutConfig(), command, done) or "Give a command that works."
        )
        raise DoesNotWork(f"`{command}` {done.failure}.\n{done.tail(600)}".strip(), remedy)
    return done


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
        config = scratch.checkout.config
        scratch.checkout.config = replace(config, allow=(*config.allow, *more))
        granted += more


def _link(guide: Guide, scratch: ScratchCheckout, done: Completed) -> bool:
    root, links = guide.project.repo.work_tree, scratch.checkout.config.links
    ignored = needs.linkable(guide.project, Spec("")) if guide.may_link else []
    lacking = [path for path in ignored if missing.misses(done, path) and path not in links]
    if lacking := [path for path in lacking if not is_credential_file(root / path)]:
        scratch.checkout.link(lacking)
        guide.linked += lacking
    return bool(lacking)


def _agreed_grants(guide: Guide, scratch: ScratchCheckout, done: Completed) -> list[Grant]:
    project, config = guide.project, scratch.checkout.config
    hinted = suspects(done, project, config) if config.sandbox == "auto" else []
    wanted = [grant for grant in hinted if grant.kind != "write"]
    new = [grant for grant in wanted if grant.text not in Answers.stored(project).grants]
    return wanted if not new or ready_consent.agrees(guide.dialog, not_granted(new)) else []
