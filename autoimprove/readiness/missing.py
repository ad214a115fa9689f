"""What a command missed in a workspace: git-ignored data to link, a script, a program or time."""

import posixpath
import re
import shlex
from collections.abc import Sequence

from autoimprove.execute import sandbox_advice
from autoimprove.execute.completed import Completed
from autoimprove.readiness import needs
from autoimprove.system import confirmations
from autoimprove.text import some
from autoimprove.wizard.guide import Guide, ScratchCheckout

_COMPLAINT = re.compile(r"(?i)no such file|not found|does not exist|ENOENT|cannot (find|open)|unable to open")
_SCRIPT = re.compile(r"\.(py|sh|[cm]?js|ts|rb)$")


def agreed_links(guide: Guide, paths: Sequence[str]) -> list[str]:
    """Those of the git-ignored paths that the user lets workspaces link to. Each is asked about once."""
    project = guide.project
    answers: dict[str, bool] = confirmations.recall(project, "links") or {}
    if new := [path for path in paths if path not in answers]:
        names = some([project.from_root(path) for path in new], 8)
        agreed = guide.dialog.confirm("link", f"Workspaces lack the git-ignored {names}. Link to yours?")
        answers |= dict.fromkeys(new, agreed)
        confirmations.remember(project, "links", answers)
    return [path for path in paths if answers[path]]


def run_with_links(
    guide: Guide, scratch: ScratchCheckout, command: str, *, pipefail: bool = False
) -> Completed:
    """Run the command, and again with any git-ignored paths that it fails for want of."""
    while True:
        done = scratch.run(command, pipefail=pipefail)
        # A harness exits with 0 when only some of its cases fail.
        failed = not done.ok or "FAIL " in done.stdout
        ignored = needs.likely_links(guide.project, None, desperate=True) if failed else []
        lacking = [path for path in ignored if _misses(done, path) and path not in scratch.links]
        if not (agreed := agreed_links(guide, lacking)):
            return done
        scratch.link(agreed)


def remedy_for(guide: Guide, command: str, done: Completed | None, *, is_eval: bool = False) -> str | None:
    """What to do about a command that failed, where its output shows the cause."""
    if done is None or done.ok:
        return None
    if done.ended == "timeout":
        return "Give it less work, or raise `timeout` under ## Check in improve.md."
    for path in re.findall(r"[\w./@+-]+", command):
        if _SCRIPT.search(path) and _misses(done, path):
            if not (guide.project.folder / path).exists():
                other = "have an eval written: autoimprove eval-init" if is_eval else "correct the command."
                return f"There is no {path}. Write it, or {other}"
            if posixpath.normpath(path) not in guide.project.files():
                return f"Git ignores {path}, so workspaces lack it. Commit it: git add -f {shlex.quote(path)}"
    if program := re.search(r"([\w.+-]+): command not found", done.stderr):
        return f"Install {program[1]}, or put its folder on the PATH of the shell that runs autoimprove."
    return sandbox_advice.remedy_inside(done.stdout + done.stderr)


def _misses(done: Completed, path: str) -> bool:
    name = re.compile(rf"(?<![\w.-]){re.escape(posixpath.basename(path))}(?![\w-])")
    lines = f"{done.stdout}\n{done.stderr}".splitlines()
    return any(_COMPLAINT.search(line) and name.search(line) for line in lines)
