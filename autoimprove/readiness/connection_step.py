"""Readiness: acting on what the canary finds, and saying which sandbox is in force."""

import shutil
from dataclasses import replace

from autoimprove.errors import NotReady
from autoimprove.execute import sandbox, sandbox_advice
from autoimprove.journal.setup import Setup
from autoimprove.readiness.canary import Canary, outside_tool
from autoimprove.readiness.try_out import TryOut
from autoimprove.readiness.waiting import if_slow
from autoimprove.spec.model import Spec
from autoimprove.spec.scope import Scope
from autoimprove.system.git import INSTALL_LFS
from autoimprove.text import some
from autoimprove.wizard.guide import Guide


def prove_connection(guide: Guide, spec: Spec, scope: Scope, tried: TryOut) -> tuple[Setup, str] | None:
    """The plan with any repair, and a note for the user. None if improve.md was changed."""
    dialog, setup, check = guide.dialog, tried.setup, spec.check
    if setup.config.in_place:
        return setup, "measured in place, in your checkout"
    if not (check.run or check.test or check.same):
        return setup, ""
    if tool := outside_tool(check):
        question = f"Your commands use {tool}. Run them once on broken copies, to prove that they read the workspace?"
        if not (dialog.interactive and dialog.confirm("canary", question, default=False)):
            dialog.warn(
                f"The commands use {tool}, so it was not proved that they read the workspace's files."
            )
            return setup, ""
    canary = Canary(guide.project, check, setup, list(map(guide.project.to_root, scope.files)), tried.score)
    with if_slow(dialog, "Checking that the commands run the workspace's files"):
        finding = canary.probe()
    if "run" in finding.blind and (evidence := canary.disconnect()):
        dialog.step("Eval", False, "it does not measure the workspace")
        remedy = "Use relative paths and start the server inside `run`, or set `workspace: in-place` under ## Check."
        if dialog.interactive:
            dialog.say(f"  {evidence}")
            if dialog.confirm(
                "in-place", "Measure in your own checkout instead (workspace: in-place)?", default=False
            ):
                guide.set_field("workspace", "in-place")
                return None
        raise NotReady(evidence, remedy)
    if "same" in finding.blind:
        dialog.step("Same", False, "it does not run the scope")
        raise NotReady(
            "`same` printed the same when the scope's files were broken on purpose, so it would pass any change.",
            "Make it call the code in scope and print the results. `autoimprove bootstrap` can write such a script.",
        )
    for name in finding.blind:
        dialog.warn(
            f"`{name}` did not notice when the scope's files were broken on purpose. Check that it uses them."
        )
    if finding.repairs:
        note = f"it ran your checkout's code, which was repaired with {' and '.join(finding.repairs)}"
        return replace(setup, config=finding.setup.config), note
    return setup, "" if "run" in finding.blind or not check.run else "proved to run the workspace's files"


def _warn_without_lfs(guide: Guide) -> None:
    """Where git was never told of LFS, nothing fails until a command reads a pointer in place of its data."""
    project = guide.project
    if not shutil.which("git-lfs") and (stored := project.repo.lfs_files()):
        names = some([project.from_root(path) for path in stored])
        guide.dialog.warn(f"git-lfs is not on PATH, so workspaces lack the content of {names}. {INSTALL_LFS}")


def describe_sandbox(guide: Guide, spec: Spec) -> None:
    """Say what confines the workspaces, and what they will lack on this machine."""
    _warn_without_lfs(guide)
    mode, dialog = spec.check.sandbox, guide.dialog
    tool = None if mode == "off" else sandbox.available()
    if mode == "strict" and (not tool or spec.check.workspace == "in-place"):
        dialog.step("Sandbox", False, "strict is not possible")
        if tool:
            raise NotReady(
                "`sandbox: strict` forbids what `workspace: in-place` needs.", "Remove one of them."
            )
        cause, remedy = sandbox_advice.why_unavailable()
        raise NotReady(
            f"`sandbox: strict` needs a sandbox, but {cause}.", f"{remedy}\nOr set `sandbox: auto`."
        )
    if tool:
        policy = (
            "no network, no writes outside the workspace"
            if mode == "strict"
            else "commands cannot write to your checkout"
        )
        if spec.check.workspace == "in-place":
            policy = "commands cannot write to your git directory"
        dialog.step("Sandbox", True, f"{tool}, {mode}: {policy}")
    elif mode == "off":
        dialog.warn("Sandbox: off. The agent and its code can write wherever you can.")
    else:
        cause, remedy = sandbox_advice.why_unavailable()
        dialog.warn(f"Sandbox: none, since {cause}. The agent and its code can write wherever you can.")
        dialog.say(f"  {remedy}")
