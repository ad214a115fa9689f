"""What a command missed in a workspace, going by its output: a script, a file, a program, access or time."""

import posixpath
import re
import shlex

from autoimprove.execute.completed import Completed
from autoimprove.execute.withheld import explain
from autoimprove.readiness import needs
from autoimprove.system.checkout_config import CheckoutConfig
from autoimprove.system.project import Project

_COMPLAINT = re.compile(r"(?i)no such file|not found|does not exist|ENOENT|cannot (find|open)|unable to open")
_SCRIPT = re.compile(r"\.(py|sh|[cm]?js|ts|rb)$")


def remedy_for(
    project: Project, config: CheckoutConfig, command: str, done: Completed | None, *, is_eval: bool = False
) -> str | None:
    """What to do about a command that failed, where its output shows the cause."""
    if done is None or done.ok:
        return None
    if done.ended == "timeout":
        return "Give it less work, or raise `timeout` under ## Check in improve.md."
    for path in re.findall(r"[\w./@+-]+", command):
        if _SCRIPT.search(path) and misses(done, path) and not path.startswith("../"):
            if not (project.folder / path).exists():
                other = "have an eval written: autoimprove eval-init" if is_eval else "correct the command."
                return f"There is no {path}. Write it, or {other}"
            if posixpath.normpath(path) not in project.files():
                return f"Git ignores {path}, so workspaces lack it. Commit it: git add -f {shlex.quote(path)}"
    if program := re.search(r"([\w.+-]+): command not found", done.stderr):
        return f"Install {program[1]}, or put its folder on the PATH of the shell that runs autoimprove."
    return _folder_remedy(project, config, done) or explain(done, project, config)


def _folder_remedy(project: Project, config: CheckoutConfig, done: Completed) -> str | None:
    output = f"{done.stdout}\n{done.stderr}"
    for path in needs.RELATIVE_PATH.findall(output):
        link = project.to_root(path)
        if link.startswith("../") and link not in config.links and (project.folder / path).exists():
            return f"It needs {path}, beside your repository. Add `link: {path}` under ## Check."
    for path in filter(needs.is_output, needs.outermost(needs.ignored_paths(project))):
        if misses(done, f"{path}/"):
            return (
                f"It needs {project.from_root(path)}/, which is built, and each candidate must have its own. "
                "Put the command that makes it under `build`."
            )
    return None


def misses(done: Completed, path: str) -> bool:
    """Whether the output complains of a file or, with a slash, a folder of that name."""
    name = posixpath.basename(path.rstrip("/"))
    named = re.compile(rf"(?<![\w.-]){re.escape(name)}{'/' if path.endswith('/') else '(?![A-Za-z0-9_-])'}")
    # The shell names itself, as in /bin/sh, before it complains.
    lines = re.sub(r"(?m)^\S*/bin/\S+:", "", f"{done.stdout}\n{done.stderr}").splitlines()
    return any(_COMPLAINT.search(line) and named.search(line) for line in lines)
