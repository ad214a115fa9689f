"""The steps from an improve.md, or none, to a measured baseline. Each detects, offers a fix, and goes on."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from autoimprove.dialog import NeedsAnswer
from autoimprove.errors import AutoimproveError, NotReady, SpecError, UsageError
from autoimprove.journal.settings import settings_of
from autoimprove.journal.setup import Setup
from autoimprove.measure import instructions
from autoimprove.readiness import needs, scorer_step, seed_step
from autoimprove.readiness.cache_step import ask_what_may_stay
from autoimprove.readiness.connection_step import describe_sandbox, prove_connection
from autoimprove.readiness.scope_step import lock_scope
from autoimprove.readiness.try_out import TryOut, offer_bootstrap, repair_eval, try_out, write_eval
from autoimprove.spec.model import Spec
from autoimprove.spec.parser import load_spec
from autoimprove.spec.scope import Scope
from autoimprove.system.large_files import large_among
from autoimprove.text import some, with_unit
from autoimprove.wizard.guide import Guide

_MOST_WATCHED = 500


@dataclass(frozen=True)
class Checked:
    """An improve.md whose scope is locked and whose commands work."""

    spec: Spec
    setup: Setup
    tried: TryOut


def read_or_create_spec(guide: Guide) -> Spec:
    """Read improve.md, writing it or its eval first where they are missing."""
    dialog = guide.dialog
    if not guide.spec_path.exists():
        if guide.spec_path.name != "improve.md":
            raise UsageError(
                f"There is no file {guide.spec_name}.", "Check the path, or run `autoimprove init`."
            )
        dialog.step("improve.md", False, "there is none yet")
        # A person can leave at the first real question; a script or an agent has to say so.
        if not (dialog.interactive or dialog.confirm("init", "There is no improve.md. Write one?")):
            raise NotReady("There is no improve.md.", "Write one, or let `autoimprove init` do it.")
        from autoimprove.wizard.init.guided import init

        init(guide)
    try:
        return load_spec(guide.spec_path)
    except SpecError as error:
        load_spec(guide.spec_path, require_run=False)
        try:
            wanted = dialog.confirm("eval-init", f"{guide.spec_name} has no `run`. Set up an eval now?")
        except NeedsAnswer:
            wanted = False
        if not (wanted and write_eval(guide)):
            raise error from None
    return load_spec(guide.spec_path)


def check_commands(
    guide: Guide,
    read_spec: Callable[[], Spec],
    commit: Callable[[], str],
    check_agent: Callable[[Spec], str],
    *,
    may_edit: bool = False,
) -> Checked:
    """Scope, eval and tests. A fix changes improve.md or the files, so both are read again after it.

    Only a new run, which starts from HEAD, `may_edit` the project's code.
    """
    dialog, offered_tests, agent_checked = guide.dialog, False, False
    while True:
        spec, base = read_spec(), commit()
        if not (settled := lock_scope(guide, spec, base)):
            continue
        if not agent_checked:
            announce_agent(guide, spec, check_agent)
            agent_checked = True
        scope, setup = settled
        if "instructions" in spec.check.extractors:
            instructions.counter()
        tried = try_out(guide, spec, first_setup(guide, spec, scope, setup))
        if tried.run_failure:
            repair_eval(guide, spec, tried.run_failure)
            continue
        if not tried.test_failure and ask_what_may_stay(guide, spec, tried):
            continue
        connected = (tried.setup, "") if tried.test_failure else prove_connection(guide, spec, scope, tried)
        if not connected:
            continue
        setup, note = connected
        score = "model-judged" if spec.check.judged else f"scores {with_unit(tried.score, tried.unit)}"
        dialog.step("Eval", True, "; ".join(filter(None, (score, note))))
        if tried.test_failure or not (spec.check.test or offered_tests):
            offered_tests = True
            if offer_bootstrap(guide, spec, tried.test_failure):
                continue
        _describe_tests(guide, spec, setup)
        if (caveats := _caveats(guide, spec, scope, replace(tried, setup=setup), may_edit)) is not None:
            fixed = (
                path
                for path in guide.project.files(base)
                if scope.refusal(path) and not scope.is_holdout(path)
            )
            large = large_among(
                guide.project, set(map(guide.project.to_root, fixed)) - set(setup.config.rewritten)
            )
            return Checked(
                spec, replace(setup, caveats=caveats, config=replace(setup.config, large=large)), tried
            )


def _caveats(guide: Guide, spec: Spec, scope: Scope, tried: TryOut, may_edit: bool) -> dict[str, str] | None:
    """What no verdict can make up for, by kind. None if one was mended, so that the checks start again."""
    dialog, base, found = guide.dialog, tried.setup.base_commit, {}
    if scorers := scorer_step.scorers_in_scope(guide, spec, scope, base):
        found["scorer_in_scope"] = scorer_step.caveat(scorers)
        training = scorer_step.trains_a_model(guide, scorers, base)
        remedy = (
            "`autoimprove eval-init --type ml` writes a protected scorer."
            if training
            else "Print it from a script outside the scope."
        )
        dialog.warn(
            f"{scorers[0]} prints the score and is in scope, so a change could print any score. {remedy}"
        )
        offered = (
            training
            and may_edit
            and dialog.interactive
            and dialog.confirm("scorer", "Write that scorer now?")
        )
        if offered and write_eval(guide, "ml"):
            return None
    if seeded := seed_step.files_with_one_seed(guide, spec, scope, tried):
        found["one_seed"] = seed_step.caveat(guide, seeded)
        dialog.warn(found["one_seed"])
        if may_edit and seed_step.offer_to_pass_the_seed(guide, seeded):
            return None
    return found


def announce_agent(guide: Guide, spec: Spec, check_agent: Callable[[Spec], str]) -> None:
    try:
        label = check_agent(spec)
    except AutoimproveError:
        guide.dialog.step("Agent", False, spec.agent.provider)
        raise
    if label:
        guide.dialog.step("Agent", True, label)
    describe_sandbox(guide, spec)


def first_setup(guide: Guide, spec: Spec, scope: Scope, setup: Setup) -> Setup:
    """The scope's plan, with how its checkouts are made."""
    project = guide.project
    config = replace(needs.config_for(project, spec, setup.base_commit), sealed=spec.check.goal != "pass")
    if spec.check.holdout_files and not (config.hidden or config.hidden_links):
        raise NotReady(
            f"No committed or git-ignored file matches `holdout-files: {', '.join(spec.check.holdout_files)}`.",
            "Correct the paths, or commit the files.",
        )
    # The scripts come before the tests, in case there are too many to watch them all.
    protected = sorted(scope.protected_files, key=scope.is_test_file)
    watched = [
        project.to_root(path) for path in protected if not (config.in_place and path == guide.spec_name)
    ]
    return replace(setup, config=config, watched=tuple(watched[:_MOST_WATCHED]), settings=settings_of(spec))


def _describe_tests(guide: Guide, spec: Spec, setup: Setup) -> None:
    if spec.check.test:
        guide.dialog.step("Tests", True, "pass")
    else:
        guide.dialog.warn("Tests: there is no `test`, so nothing stops a change that breaks the code.")
    if rewritten := [guide.project.from_root(path) for path in setup.config.rewritten]:
        guide.dialog.warn(
            f"The commands rewrite the tracked {some(rewritten)}. That is undone after each run."
        )
