"""Installing, removing and running a loop as a guard."""

import shlex
import sys
from pathlib import Path
from typing import NoReturn

from autoimprove.cli.json_output import echo_json
from autoimprove.dialog import Dialog
from autoimprove.errors import EXIT_DID_NOT_HOLD, SpecError, UsageError
from autoimprove.extras.loops import edit_hooks, post_edit, pre_commit
from autoimprove.extras.loops.adapting import Adapter
from autoimprove.extras.loops.catalog import find_loop, list_loops
from autoimprove.extras.loops.definition import Definition, Trigger
from autoimprove.system.project import Project
from autoimprove.text import printable
from autoimprove.ui.dialog import TerminalDialog
from autoimprove.ui.output import echo


def install(loop: Definition, wanted: str, trigger: Trigger, dialog: Dialog) -> None:
    if loop.remote:
        raise UsageError(f"{loop.name} pushes, so it cannot be a guard.", "Run it by hand, or with --every.")
    project = Project(Path.cwd())
    spec = Adapter(project.folder).spec(loop)
    if trigger == "pre-commit":
        files = [pre_commit.install(project, dialog, spec, wanted)]
        effect = "A commit whose staged files fail is now refused."
    else:
        post_edit.switch_on(project, dialog, loop, spec)
        files = edit_hooks.add(project.folder)
        effect = "From its next start, your agent is told when an edit breaks a related test."
    shown = [
        str(file.relative_to(project.folder) if file.is_relative_to(project.folder) else file)
        for file in files
    ]
    dialog.step("Guard", True, f"{loop.name}, on {trigger}: {', '.join(shown)}")
    dialog.say(f"{effect}\nRemove it with `autoimprove loop {shlex.quote(wanted)} --uninstall`.")
    echo_json({"name": loop.name, "on": trigger, "command": spec.check.test, "files": list(map(str, files))})


def uninstall(wanted: str, trigger: Trigger | None) -> None:
    """By name alone, since the loop's file may be gone or broken."""
    project, removed = Project(Path.cwd()), []
    listed = any(each.name == wanted for each in list_loops(project.folder))
    for name in dict.fromkeys([wanted, *([] if listed else [Path(wanted).stem])]):
        if trigger != "post-edit" and pre_commit.uninstall(project, name):
            removed.append("pre-commit")
        if trigger != "pre-commit" and post_edit.switch_off(project, name):
            removed.append("post-edit")
    if "post-edit" in removed and not post_edit.guards(project):
        edit_hooks.take_out(project.folder)
    said = (
        f"Removed {wanted} from {' and '.join(removed)}." if removed else f"{wanted} was not installed here."
    )
    echo(printable(said))
    echo_json({"name": wanted, "removed": removed})


def check_staged(wanted: str) -> NoReturn:
    project, dialog = Project(Path.cwd()), TerminalDialog(headless=True, to_stderr=True)
    loop = _guard(project, wanted)
    spec = Adapter(project.folder).spec(loop)
    if failure := pre_commit.check_staged(project, spec, wanted):
        dialog.say(failure.output)
        how = failure.reason.removeprefix("the tests ")
        dialog.step(loop.name, False, f"on what is staged, `{spec.check.test}` {how}")
        dialog.say("Mend it and stage the fix, or skip the hooks once with `git commit --no-verify`.")
    else:
        dialog.step(loop.name, True, "what is staged passes")
    echo_json({"name": loop.name, "passed": not failure, "output": failure.output if failure else ""})
    sys.exit(EXIT_DID_NOT_HOLD if failure else 0)


def _guard(project: Project, wanted: str) -> Definition:
    """A linked worktree lacks a loop file that was never committed."""
    for folder in (project.folder, pre_commit.main_checkout(project).folder):
        try:
            return find_loop(folder, wanted)
        except SpecError:
            raise
        except UsageError:
            continue
    raise UsageError(
        f"The loop {wanted}, which guards commits, is gone.",
        f"Put it back, or run `autoimprove loop {shlex.quote(wanted)} --uninstall`.",
    )
