"""Readiness: running `test` and `run` once in a workspace, and offering a fix for whichever fails."""

import re
import time
from dataclasses import dataclass, replace

from autoimprove.errors import NotReady
from autoimprove.execute.completed import Completed
from autoimprove.journal.setup import Setup
from autoimprove.measure.checkout_pair import FIRST_PAIR, CheckoutPair
from autoimprove.measure.sample import Failure
from autoimprove.readiness import needs
from autoimprove.readiness.canary import SEED
from autoimprove.readiness.missing import agreed_links, remedy_for
from autoimprove.readiness.waiting import if_slow
from autoimprove.spec.model import Spec
from autoimprove.system.checkout import SAMPLE_TEMP
from autoimprove.system.checkout_config import is_tool_cache
from autoimprove.system.in_place import InPlace
from autoimprove.wizard.guide import Guide

_NEEDS_UNSEALING = re.compile(
    rf"Read-only file system|EROFS|readonly database|Operation not permitted|/{SAMPLE_TEMP}"
)


@dataclass(frozen=True)
class TryOut:
    # With the links that were agreed, and what the commands were seen to leave behind.
    setup: Setup
    score: float | None = None
    unit: str = ""
    output: Completed | None = None
    run_s: float = 0.0
    run_failure: Failure | None = None
    test_failure: Failure | None = None
    # The untracked files that `run` wrote, and that no cache holds.
    written: tuple[str, ...] = ()

    @property
    def failed(self) -> bool:
        return bool(self.run_failure or self.test_failure)


def try_out(guide: Guide, spec: Spec, setup: Setup) -> TryOut:
    """Run the commands, with the ignored files that they turn out to need."""
    setup = _with_links(guide, setup, needs.likely_links(guide.project, spec))
    tried = _run_once(guide, spec, setup)
    more = [
        path
        for path in needs.likely_links(guide.project, spec, desperate=True)
        if path not in setup.config.links
    ]
    if tried.failed and more and not setup.config.in_place:
        said = "\n".join(each.output for each in (tried.run_failure, tried.test_failure) if each)
        named = [path for path in more if path.rpartition("/")[2] in said]
        if (
            linked := _with_links(guide, setup, named or [path for path in more if path.endswith("data")])
        ) != setup:
            return _run_once(guide, spec, linked)
    return tried


def _with_links(guide: Guide, setup: Setup, paths: list[str]) -> Setup:
    if setup.config.in_place:
        return setup
    agreed = agreed_links(guide, [path for path in paths if path not in setup.config.links])
    return replace(setup, config=replace(setup.config, links=(*setup.config.links, *agreed)))


def _run_once(guide: Guide, spec: Spec, setup: Setup) -> TryOut:
    with if_slow(guide.dialog, "Trying your commands in a new workspace"):
        tried = _learn(guide, spec, setup)
        if not (
            setup.config.sealed and tried.run_failure and _NEEDS_UNSEALING.search(tried.run_failure.output)
        ):
            return tried
        unsealed = _learn(guide, spec, replace(setup, config=replace(setup.config, sealed=False)))
    if not unsealed.run_failure:
        guide.dialog.warn(
            "`run` writes to a linked folder, or needs the shared temporary one. "
            "What it leaves there is not cleared between samples, so a change could gain by reading it back."
        )
    return tried if unsealed.run_failure else unsealed


def _learn(guide: Guide, spec: Spec, setup: Setup) -> TryOut:
    checkouts = CheckoutPair(guide.project, spec.check, setup, FIRST_PAIR)
    checkouts.learning = True
    checkouts.stage(setup.base_commit, setup.base_commit)
    tried = TryOut(setup)
    try:
        try:
            checkout = checkouts.checkout("candidate")
        except Failure as failure:
            guide.dialog.step("Eval", False, failure.reason)
            raise not_ready(failure, f"Mend `setup` in {guide.spec_name}.") from None
        # As in the loop, the tests go first: they may build what `run` needs.
        try:
            checkouts.test("candidate", SEED)
        except Failure as failure:
            tried = replace(tried, test_failure=failure)
        else:
            setup = _with_tests_sealed(checkouts)
        if isinstance(checkout, InPlace):
            checkout.keep_outputs([])
        started = time.monotonic()
        try:
            reading = checkouts.run("candidate", SEED).score if spec.check.run else None
            tried = replace(
                tried,
                score=reading.value if reading else None,
                unit=reading.unit if reading else "",
                output=checkouts.last,
            )
        except Failure as failure:
            tried = replace(tried, run_failure=failure)
        run_s = time.monotonic() - started
        tried = replace(tried, written=tuple(checkout.written()))
        modified, new = checkout.survey()
    finally:
        checkouts.release()
    by_products = tuple(path for path in new if not is_tool_cache(path))[:5000]
    config = replace(
        setup.config, by_products=by_products, rewritten=tuple(sorted({*modified, *checkouts.touched}))
    )
    return replace(tried, setup=replace(setup, config=config), run_s=run_s)


def _with_tests_sealed(checkouts: CheckoutPair) -> Setup:
    """If the tests pass with the links read-only. They have passed once, which filled any cache there."""
    setup, checkout = checkouts.setup, checkouts.checkout("candidate")
    if not (setup.config.sealed and setup.config.links):
        return setup
    config = checkout.config = replace(setup.config, tests_sealed=True)
    try:
        checkouts.test("candidate", SEED)
    except Failure:
        return setup
    return replace(setup, config=config)


def not_ready(failure: Failure, remedy: str, where: str = "In a clean checkout") -> NotReady:
    output = "".join(f"\n    {line}" for line in failure.output.splitlines()[-20:])
    return NotReady(f"{where}, {failure.reason.rstrip('.')}.{output}", remedy)


def repair_eval(guide: Guide, spec: Spec, failure: Failure) -> None:
    """Change improve.md so that it is worth trying again, or raise NotReady."""
    dialog, done = guide.dialog, failure.completed
    dialog.step("Eval", False, failure.reason.partition(":")[0])
    if failure.reason.startswith("the build"):
        raise not_ready(
            failure, remedy_for(guide, spec.check.build or "", done) or f"Mend `build` in {guide.spec_name}."
        )
    remedy = remedy_for(guide, spec.check.run or "", done, is_eval=True) or (
        f"Make `run` print a score that `score` in {guide.spec_name} matches. It runs on the committed files: "
        "name git-ignored ones that it needs under `link`, or make them in `setup`."
    )
    error = not_ready(failure, remedy)
    if not dialog.interactive:
        raise error
    dialog.say(f"  {error.message}")
    if done and done.ok and not spec.check.judged:
        from autoimprove.wizard.init.pick_score import pick_score

        if extractor := pick_score(dialog, done):
            guide.set_field("score", extractor)
            return
    if not (dialog.confirm("eval-init", "Set up a new eval in its place?") and write_eval(guide)):
        raise NotReady("There is no working score yet.", remedy)


def write_eval(guide: Guide, kind: str | None = None) -> bool:
    from autoimprove.wizard.evals.guided import adopt, eval_init

    return adopt(guide, eval_init(guide, kind=kind))


def offer_bootstrap(guide: Guide, spec: Spec, failure: Failure | None) -> bool:
    """Offer bootstrap for absent or red tests. Returns whether it ran."""
    dialog = guide.dialog
    if failure:
        dialog.step("Tests", False, failure.reason)
        remedy = remedy_for(guide, spec.check.test or "", failure.completed) or (
            "Make the tests pass first, or narrow `test` to those that do. `autoimprove bootstrap` can help."
        )
        error = not_ready(failure, remedy)
        if not dialog.interactive:
            raise error
        dialog.say(f"  {error.message}")
        if not dialog.confirm("bootstrap", "Work on the tests now?"):
            raise NotReady("The tests must pass on the unchanged code.", remedy)
    elif not (dialog.interactive and dialog.confirm("bootstrap", "There is no `test`. Set one up now?")):
        return False
    from autoimprove.wizard.bootstrap.guided import bootstrap

    bootstrap(guide, spec, failure=failure.completed if failure else None)
    return True
