"""Readiness: the first workspace, and what it means if the commands fail there or need more than it gives."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace

from autoimprove.dialog import YES_NO, Question
from autoimprove.errors import NotReady
from autoimprove.measure.sample import Failure
from autoimprove.objectives.choose import objective_for
from autoimprove.readiness import needs
from autoimprove.readiness.answers import Answers
from autoimprove.readiness.faithful import Faithful
from autoimprove.readiness.missing import remedy_for
from autoimprove.readiness.problem import Problem, how_it_failed
from autoimprove.readiness.subject import Subject
from autoimprove.readiness.try_out import Tried
from autoimprove.spec.grants import Grant
from autoimprove.system.large_files import large_among
from autoimprove.text import some, with_unit

_MOST_STAMPED = 500
_MISSING_TOOL = re.compile(
    r"(?m)^bash: line \d+: \S+: command not found$|^\S*python[\d.]*: No module named \S+$"
)
_REMEDIES = {
    "setup": "Mend `setup` in {spec}.",
    "build": "Mend `build` in {spec}.",
    "test": "Make the tests pass first, or narrow `test` to those that do. `autoimprove bootstrap` can help.",
    "run": "Make `run` print a score that `score` in {spec} matches.",
}
_ONLY_HERE = (
    "It works in your checkout, and no link or grant made it work in a workspace. If it needs a folder beside "
    "the repository, name that under `link`, and if it needs something built, add `build`. "
    "If the sandbox is in its way, set `sandbox: off`."
)


def with_workspaces(subject: Subject, answers: Answers) -> Subject:
    """With how its checkouts are made, as far as is known before anything runs. Raises NotReady."""
    project, spec, scope = subject.project, subject.spec, subject.scope
    subject = subject.knowing(config=needs.config_for(project, spec, subject.setup.base_commit))
    likely = [path for path in needs.likely_links(project, spec) if _may_link(subject, answers, path)]
    config = replace(subject.config, links=tuple(dict.fromkeys([*subject.config.links, *likely])))
    if spec.check.holdout_files and not (config.hidden or config.hidden_links):
        raise NotReady(
            f"No committed or git-ignored file matches `holdout-files: {', '.join(spec.check.holdout_files)}`.",
            "Correct the paths, or commit the files.",
        )
    isolated = not subject.shares_files
    # The scripts come before the tests, in case there are too many to watch them all.
    protected = sorted(scope.protected_files, key=scope.is_test_file)
    watched = [project.to_root(path) for path in protected if isolated or path != subject.setup.spec_path]
    # No canary can show an editable install to a command that fails anyway.
    editable = subject.may_fail or (
        isolated and not spec.check.setup and needs.is_installed_editable(project, config.links)
    )
    return subject.knowing(config=config, watched=tuple(watched[:_MOST_STAMPED])).configured(
        sealed=not subject.may_fail, python_path=needs.import_roots(project) if editable else ()
    )


def unlinked_paths(subject: Subject, answers: Answers) -> list[str]:
    """The git-ignored paths that workspaces lack, and could be given."""
    config = subject.config
    return [
        path
        for path in needs.linkable(subject.project, subject.spec)
        if _may_link(subject, answers, path) and path not in (*config.links, *config.hidden_links)
    ]


def _may_link(subject: Subject, answers: Answers, path: str) -> bool:
    return answers.link and path not in answers.unlinked and not subject.shares_files


def command_problems(found: Faithful, *, comparable: bool) -> Iterator[Problem]:
    """Unless `comparable`, the user's checkout holds work that the commit lacks, such as a new test."""
    subject, failures = found.tried.subject, found.tried.failures
    for name in ("setup", "build", "run", "test"):
        step, differs = "Tests" if name == "test" else "Eval", found.left.get(name)
        certain = bool(differs and differs.certain)
        if failure := failures.get(name):
            yield from filter(None, [_failed(subject, step, name, failure, only_here=certain)])
        elif differs and not subject.may_fail:
            text = f"`{name}` does not do in a workspace what it does in your checkout: {differs.text}."
            remedy = (
                "Look for what it takes from outside the committed files, such as a folder beside the repository. "
                "Name that under `link`, or make it in `build`."
            )
            yield Problem(
                step,
                text,
                remedy,
                "differs",
                "it differs in a workspace",
                advice=not (certain and comparable),
            )


def _failed(subject: Subject, step: str, name: str, failure: Failure, *, only_here: bool) -> Problem | None:
    done, command = failure.completed, getattr(subject.check, name) or ""
    config = subject.config
    if name == "setup":  # It always has the network, so no grant would mend a failed download.
        config = replace(config, allow=(*config.allow, Grant("network")))
    remedy = remedy_for(subject.project, config, command, done, is_eval=name == "run")
    if subject.may_fail and name != "setup" and not only_here:
        if not (done and _MISSING_TOOL.search(done.stderr)):
            return None
        name, remedy = "tool", "No edit would mend that. Install the tool, or correct the command."
    remedy = remedy or (_ONLY_HERE if only_here else _REMEDIES[name].format(spec=subject.setup.spec_path))
    kind = "workspace_failed" if only_here else f"{name}_failed"
    brief = failure.reason.partition(":")[0]
    return Problem(step, how_it_failed(failure), remedy, kind, brief, failure=failure)


def not_granted(grants: list[Grant]) -> Problem:
    texts = tuple(grant.text for grant in grants)
    lines = ", ".join(f"`allow: {text}`" for text in texts)
    return Problem(
        "Access",
        f"Your commands need more than the sandbox gives: {', '.join(texts)}. Each candidate's code would get it too.",
        f"Add {lines} under ## Check, or pass --yes. To go without, change the commands or set `sandbox: strict`.",
        "allow",
        "not granted",
        question=Question("allow", f"Give the checks {some(texts, 8)}?", "yes", YES_NO),
        items=texts,
    )


def describe_access(subject: Subject) -> None:
    named = {subject.project.to_root(path) for path in subject.check.link}
    if links := [subject.project.from_root(path) for path in subject.config.links if path not in named]:
        subject.reporter.step("Links", True, f"workspaces borrow your git-ignored {some(links, 8)}")
    if grants := [grant.text for grant in subject.check.allow]:
        subject.reporter.step("Access", True, f"the checks are allowed: {', '.join(grants)}")


def describe(tried: Tried, note: str, stopped: Collection[str]) -> None:
    """Tick the steps that no problem has stopped."""
    subject, reporter = tried.subject, tried.subject.reporter
    run, tests = tried.trials.get("run"), tried.trials.get("test")
    if "Eval" not in stopped:
        score = run.sample.score if run and run.sample else None
        words = (
            f"scores {with_unit(score.value, score.unit)}"
            if score
            else objective_for(subject.check).unmeasured
        )
        reporter.step("Eval", True, "; ".join(filter(None, (words, note))))
    if tests and "Tests" not in stopped:
        passed, skipped = len(tests.tests.passed), len(tests.tests.skipped)
        counted = f"{passed} pass" + f", {skipped} skipped" * bool(skipped)
        unread = "pass; their output does not count them, so only the exit status is checked"
        reporter.step("Tests", True, counted if tests.tests.counted else unread)
    for warning in _warnings(subject):
        reporter.warn(warning)


def with_large_files_shared(subject: Subject) -> Subject:
    project, scope = subject.project, subject.scope
    fixed = {
        project.to_root(path)
        for path in subject.entries
        if scope.refusal(path) and not scope.is_holdout(path)
    }
    return subject.configured(large=large_among(project, fixed - set(subject.config.rewritten)))


def _warnings(subject: Subject) -> Iterator[str]:
    if not subject.check.test:
        yield "Tests: there is no `test`, so nothing stops a change that breaks the code."
    if not subject.config.sealed:
        yield "`run` needs the shared temporary folder, so its samples get no empty one of their own."
    if generated := [subject.project.from_root(path) for path in subject.setup.generated]:
        yield f"`build` writes the tracked {some(generated)}, so each change is committed with that made anew."
    others = set(subject.config.rewritten) - set(subject.setup.generated)
    if rewritten := [subject.project.from_root(path) for path in sorted(others)]:
        yield (
            f"The commands rewrite the tracked {some(rewritten)}. That is undone after each run. "
            "If it is generated from the scope, make it in `build` and add it to `scope`."
        )
