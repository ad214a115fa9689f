"""The `bootstrap` dialogue: report the gaps in the tests, offer to fill them, and measure the result."""

from dataclasses import dataclass, replace

from autoimprove.dialog import Dialog
from autoimprove.execute.completed import Completed
from autoimprove.spec.model import Spec
from autoimprove.spec.parser import load_spec
from autoimprove.spec.scope import Scope, matches
from autoimprove.wizard.bootstrap.gaps import AIMS, Status, TestGap, aim_of, find_gaps
from autoimprove.wizard.bootstrap.generate import generate_tests, plan_tests
from autoimprove.wizard.bootstrap.offers import accepted
from autoimprove.wizard.bootstrap.pin import pin_output
from autoimprove.wizard.bootstrap.red_suite import repair_red_suite, with_green_suite
from autoimprove.wizard.bootstrap.strength import Strength, measure_strength
from autoimprove.wizard.bootstrap.suite import NewTests, install
from autoimprove.wizard.guide import Guide
from autoimprove.wizard.init.layout import source_files
from autoimprove.wizard.init.stack import stack_of
from autoimprove.wizard.init.survey import Survey, is_test
from autoimprove.wizard.same.guided import offer_same
from autoimprove.wizard.scope_ranking import rank_files
from autoimprove.wizard.trial import open_trial, run_with_links

_HEADINGS: dict[Status, str] = {"critical": "Critical gaps", "weak": "Weak spots", "covered": "Covered"}
_MOST_FILES_READ = 2000


@dataclass(frozen=True)
class Report:
    aim: str
    # As they were before any test was added.
    findings: tuple[TestGap, ...] = ()
    written: tuple[str, ...] = ()
    strength: Strength | None = None


def bootstrap(
    guide: Guide, spec: Spec, *, generate: bool | None = None, failure: Completed | None = None
) -> Report:
    """With `generate` None, the user is asked. `failure` is the output of a suite that is red."""
    dialog, survey = guide.dialog, Survey(guide.project.folder)
    stack, scope = stack_of(survey), _scope_files(guide, spec, survey)
    aim = aim_of(spec, scope)
    if failure:
        if repair_red_suite(guide, spec, failure):
            return Report(aim)
        spec = replace(spec, check=replace(spec.check, test=None))
    elif not spec.check.test and stack.test:
        spec = _with_found_tests(guide, spec, NewTests(stack.test, stack.test_files))

    tests = _test_files(spec, survey) if spec.check.test else []
    findings = find_gaps(spec, aim, _texts(survey, scope), _texts(survey, tests))
    _show(dialog, aim, findings)

    has_gaps = not spec.check.test or any(finding.status == "critical" for finding in findings)
    if generate is None:
        # --yes alone does not accept this: it spends money, and adds code that nobody has read.
        generate = has_gaps and accepted(
            dialog, "generate", "Have the agent write tests for these?", default=dialog.interactive
        )
    new = None
    if generate:
        spec = with_green_suite(guide, spec)
        setup = plan_tests(spec, survey, scope, stack.test_files)
        new = generate_tests(guide, spec, setup, aim=aim, scope=scope, findings=findings)
    if not new and (has_gaps or generate):
        new = pin_output(guide, spec)
    if new:
        spec = install(guide, spec, new)

    if same := offer_same(guide, spec, scope, confirm=True):
        guide.set_field("same", same.command)
        guide.set_field("test-files", (*spec.check.test_files, *same.protected))
        spec = load_spec(guide.spec_path, require_run=False)
    question = "Measure the tests, by breaking a copy of the code in small ways?"
    measure = new or (spec.check.test and accepted(dialog, "measure", question, default=True))
    if measure and not generate:
        spec = with_green_suite(guide, spec)
    strength = measure_strength(guide, spec, scope) if measure and spec.check.test else None
    return Report(aim, tuple(findings), tuple(new.files) if new else (), strength)


def _with_found_tests(guide: Guide, spec: Spec, found: NewTests) -> Spec:
    question = f"{guide.spec_name} has no `test`. Try `{found.command}`, and add it if it passes?"
    if not accepted(guide.dialog, "use-tests", question, default=True):
        return spec
    with open_trial(guide, spec) as scratch:
        done = run_with_links(guide, scratch, found.command, pipefail=True)
    if not done.ok:
        guide.dialog.warn(f"`{found.command}` {done.failure}:\n{done.tail(600)}")
        return spec
    return install(guide, spec, found)


def _scope_files(guide: Guide, spec: Spec, survey: Survey) -> list[str]:
    scope = Scope(spec, spec_path=guide.spec_name, files=survey.files)
    # For a report, a ranking reads a phrase well enough, and costs nothing.
    texts = _texts(survey, source_files(survey)) if scope.phrases else {}
    meant = [path for phrase in scope.phrases for path in rank_files(phrase, texts)]
    return list(dict.fromkeys([*scope.files, *meant]))


def _test_files(spec: Spec, survey: Survey) -> list[str]:
    named = matches(spec.check.test_files, survey.files)
    # test-files also protects the eval, whose cases are no tests.
    tests = [path for path in named or survey.files if is_test(path)] or named
    hidden = set(matches(spec.check.holdout_files, tests))
    return [path for path in tests if path not in hidden]


def _texts(survey: Survey, paths: list[str]) -> dict[str, str]:
    return {path: survey.text(path) for path in paths[:_MOST_FILES_READ]}


def _show(dialog: Dialog, aim: str, findings: list[TestGap]) -> None:
    dialog.say(
        f'What an optimiser after "{AIMS[aim]}" tends to break, and what the tests\' text shows of it:'
    )
    for status, heading in _HEADINGS.items():
        group = [finding for finding in findings if finding.status == status]
        dialog.say(f"{heading}:" if group else f"{heading}: none")
        for finding in group:
            lines = [finding.evidence] if status == "covered" else [finding.why, finding.evidence]
            dialog.say(f"  {finding.name:<21}" + f"\n{'':<23}".join(lines))
