"""Having a model write the missing tests, and refusing those that are red, flaky or never run."""

import os

from autoimprove.spec.model import Spec
from autoimprove.spec.scope import matches
from autoimprove.system.resources import render
from autoimprove.text import count, some
from autoimprove.wizard.bootstrap.gaps import AIMS, TestGap
from autoimprove.wizard.bootstrap.suite import STEADY_RUNS, NewTests, fault_in
from autoimprove.wizard.guide import Guide
from autoimprove.wizard.init.stacks.python import has_python_module, python_command
from autoimprove.wizard.init.survey import Survey

_ATTEMPTS = 2
_MOST_LINES_SHOWN = 300


def plan_tests(spec: Spec, survey: Survey, scope: list[str], found: tuple[str, ...]) -> NewTests:
    """Where new tests go and what runs them."""
    protected = spec.check.test_files or found
    if all((survey.folder / entry).is_file() for entry in protected):
        protected = (*protected, "**/*_test.go" if survey.has("go.mod") else "tests/")
    if spec.check.test:
        return NewTests(spec.check.test, protected)
    if survey.has("go.mod"):
        return NewTests("go test ./...", (*protected, "**/*_test.go"))
    protected = (*protected, "tests/")
    if survey.has("Cargo.toml"):
        return NewTests("cargo test", protected)
    if any(path.endswith((".js", ".mjs", ".cjs")) for path in scope):
        return NewTests("node --test", protected)
    runner = "pytest -q tests" if has_python_module(survey, "pytest") else "unittest discover -s tests"
    return NewTests(f"{python_command(survey)} -m {runner}", protected)


def generate_tests(
    guide: Guide, spec: Spec, setup: NewTests, *, aim: str, scope: list[str], findings: list[TestGap]
) -> NewTests | None:
    """Tests that passed every check and that the user accepted, not yet written to the project."""
    dialog, planned, fault = guide.dialog, setup.applied_to(spec), None
    guide.confirm_commands(planned)

    def may_edit(path: str) -> bool:
        is_new = not os.path.lexists(guide.project.folder / path)
        return is_new and path != guide.spec_name and bool(matches(planned.check.test_files, [path]))

    for _ in range(_ATTEMPTS):
        brief = render(
            "bootstrap/generate.md",
            aim=AIMS[aim],
            scope=scope[:100],
            gaps=[finding for finding in findings if finding.status != "covered"],
            test=setup.command,
            test_files=planned.check.test_files,
            fault=fault,
        )
        files = guide.model_edit(brief, planned, may_edit)
        if files is None:
            dialog.warn("No model is at hand to write tests. Name one under `provider` in improve.md.")
            return None
        new = NewTests(setup.command, setup.protected, files)
        fault = _fault(guide, planned, new)
        if not fault:
            return new if _reviewed(guide, new) else None
        dialog.warn(f"The new tests were refused. {fault}")
    return None


def _fault(guide: Guide, spec: Spec, new: NewTests) -> str | None:
    if not new.files:
        return f"No new file was written under {some(spec.check.test_files)}."
    with guide.scratch_checkout(spec) as scratch:
        return fault_in(scratch, new, spec.check.build)


def _reviewed(guide: Guide, new: NewTests) -> bool:
    for path, content in new.files.items():
        lines = content.decode(errors="replace").splitlines()
        guide.dialog.say(f"--- {path} ({count(len(lines), 'line')})\n" + "\n".join(lines[:_MOST_LINES_SHOWN]))
        if len(lines) > _MOST_LINES_SHOWN:
            guide.dialog.say(
                f"... and {len(lines) - _MOST_LINES_SHOWN} more, to read in the file once it is kept."
            )
    guide.dialog.step("New tests", True, f"passed {STEADY_RUNS} times on the unchanged code")
    return guide.dialog.confirm("keep-tests", "Keep these model-written tests?")
