"""Readiness: what it means if a command did not notice the canary."""

import re
from collections.abc import Iterator
from pathlib import Path

import psutil

from autoimprove.dialog import YES_NO, Question
from autoimprove.readiness import mutants
from autoimprove.readiness.canary import CanaryResult
from autoimprove.readiness.problem import Problem
from autoimprove.readiness.subject import Subject
from autoimprove.readiness.try_out import Tried
from autoimprove.spec.languages import CODE

_OUTSIDE_STATE = re.compile(
    r"\b(kubectl|helm|terraform|pulumi|psql|mysql|mongosh|redis-cli|ssh|scp|aws|gcloud|az|docker\s+push|deploy)\b"
)
_LOCAL_SERVER = re.compile(r"localhost|127\.0\.0\.1|\[::1\]|0\.0\.0\.0")
_UNNOTICED = "did not notice when the scope's files were broken on purpose"


def outside_tool(subject: Subject) -> str | None:
    """A program in the commands that has the access to carry broken files beyond the workspace."""
    found = _OUTSIDE_STATE.search(f"{subject.check.test or ''}\n{subject.check.run or ''}")
    return found[1] if found and (subject.config.allow or subject.config.sandbox == "off") else None


def may_it_probe(tool: str) -> Problem:
    text = f"Your commands use {tool}. Run them once on broken copies, to prove that they read the workspace?"
    question = Question("canary", text, "no", YES_NO)
    return Problem("Eval", text, "Answer with --answer canary=yes or no.", "canary", question=question)


def what_it_proved(found: CanaryResult) -> str:
    subject = found.tried.subject
    upfront = ["PYTHONPATH"] if subject.config.python_path else []
    if repairs := list(dict.fromkeys([*upfront, *found.repairs])):
        return f"it would have run your checkout's code, which was repaired with {' and '.join(repairs)}"
    return "proved to run the workspace's files" if "run" in found.noticed else ""


def blind_commands(found: CanaryResult) -> Iterator[Problem]:
    if "run" in found.blind:
        yield _blind_score(found.tried.subject, read=found.blind["run"])
    if "test" in found.blind:
        yield _blind_tests(found.tried, read=found.blind["test"])
    if "same" in found.blind:
        yield Problem(
            "Same",
            "`same` printed the same when the scope's files were broken on purpose, so it would pass any change.",
            "Make it call the code in scope and print the results. `autoimprove bootstrap` can write such a script.",
            "same_blind",
            "it does not run the scope",
        )


def _blind_score(subject: Subject, *, read: bool | None) -> Problem:
    if evidence := _measures_elsewhere(subject):
        remedy = "Use relative paths and start the server inside `run`, or set `workspace: in-place` under ## Check."
        question = Question(
            "in-place", "Measure in your own checkout instead (workspace: in-place)?", "no", YES_NO
        )
        return Problem(
            "Eval",
            evidence,
            remedy,
            "measures_checkout",
            "it does not measure the workspace",
            question=question,
        )
    if read is None:
        read = not all(mutants.raising(path) for path in subject.scope.files)
    # Noise can hide the effect of a broken prompt, and a size need not change. Then the file is at least read.
    if read or not subject.check.scored:
        return Problem(
            "Eval", f"`run` {_UNNOTICED}.", "Check that it uses them.", "score_unmoved", advice=True
        )
    return Problem(
        "Eval",
        f"`run` {_UNNOTICED}, and never read them, so no change could move the score.",
        "Make `run` use the files in scope. If it uses a built or installed copy, make that in `build`.",
        "score_blind",
        "it does not use the scope",
    )


def _blind_tests(tried: Tried, *, read: bool | None) -> Problem:
    files = tried.subject.scope.files
    code = [path for path in files if path.endswith(CODE)]
    is_code = 2 * len(code) >= len(files) or not tried.used_by("build", "run").isdisjoint(code)
    # A linter or a syntax check reads the code without running it, and is all that some projects have.
    only_lints = read and not tried.trials["test"].tests.counted
    if not is_code:
        return Problem(
            "Tests", f"`test` {_UNNOTICED}.", "Check that it uses them.", "tests_unmoved", advice=True
        )
    if only_lints:
        text = f"`test` reads the scope's code but {_UNNOTICED}, so it does not run it."
        return Problem("Tests", text, "Add tests that call it.", "tests_weak", advice=True)
    return Problem(
        "Tests",
        f"`test` {_UNNOTICED}, so it would pass any change.",
        "Make `test` run the code in scope, and not an installed copy. `autoimprove bootstrap` can write tests. "
        "To run with none, remove `test`.",
        "tests_blind",
        "they do not run the scope",
    )


def _measures_elsewhere(subject: Subject) -> str | None:
    """Evidence that a blind `run` measures the user's checkout."""
    run, root, files = subject.check.run or "", subject.project.repo.work_tree, subject.scope.files
    if any(str(root / subject.project.to_root(path)) in run for path in files) or f"cd {root}" in run:
        return f"`run` names your checkout, {root}, so it measures your files and not the candidate's."
    if server := _server_in(root):
        return f"`run` seems to measure a server that is already running from your checkout ({server})."
    if _LOCAL_SERVER.search(run) and all(mutants.raising(path) for path in files):
        return "`run` seems to measure a server that is already running, which never sees the candidate."
    return None


def _server_in(root: Path) -> str | None:
    """A process that works in the checkout and listens on a port."""
    for process in psutil.process_iter(["cwd", "name"]):
        try:
            if process.info["cwd"] and Path(process.info["cwd"]).is_relative_to(root):
                ports = [
                    each.laddr.port for each in process.net_connections() if each.status == psutil.CONN_LISTEN
                ]
                if ports:
                    return f"{process.info['name']}, process {process.pid}, port {ports[0]}"
        except psutil.Error:
            continue
    return None
