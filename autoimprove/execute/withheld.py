"""What the sandbox keeps from the checks, and whether that is why a command failed."""

import os
import re
from pathlib import Path

from autoimprove.execute import sandbox_advice
from autoimprove.execute.access import Site, access_for
from autoimprove.execute.completed import Completed
from autoimprove.spec.grants import Grant
from autoimprove.system import credentials, sockets
from autoimprove.system.checkout_config import CheckoutConfig
from autoimprove.system.files import is_within
from autoimprove.system.project import Project

_NO_NETWORK = re.compile(
    r"network is unreachable|name resolution|(?:could ?n.t|failed to) (?:resolve host|connect|lookup|download|fetch)"
    r"|name or service not known|connection refused|cannot assign requested address|no such host|dial (?:tcp|udp)"
    r"|\b(?:ENETUNREACH|EAI_AGAIN|ENOTFOUND|ECONNREFUSED)\b"
    r"|UnknownHost|ConnectionError|URLError|connect E(?:ACCES|PERM)",
    re.I,
)
_REFUSED_WRITE = re.compile(
    r"read-only file ?system|\bEROFS\b|readonly database|permission denied|\bEACCES\b|not permitted", re.I
)
_PATH = re.compile(r"""['"‘`]([^'"’`\n]*/[^'"’`\n]*)['"’`]|(?<![\w.])([\w.~-]*/[^\s:'",]+)""")
_PURPOSES = {
    "network": "The sandbox gives the checks no network.",
    "env": "The sandbox keeps the variable {} from the checks.",
    "read": "The sandbox hides {} from the checks.",
    "write": "The sandbox does not let the checks write to {}.",
}


def withheld(project: Project, config: CheckoutConfig) -> list[Grant]:
    """The grants that would give the checks all that the user has, but for lasting writes."""
    access = access_for("check", Site(project, config, project.area))
    private = credentials.stores() | credentials.registry_logins() | sockets.listening()
    private.update(project.credential_files)
    return [
        *([] if access.network else [Grant("network")]),
        *(Grant("env", name) for name in sorted(access.withheld)),
        *(Grant("read", _as_written(path, project)) for path in access.paths("hide") if path in private),
    ]


def suspects(done: Completed, project: Project, config: CheckoutConfig) -> list[Grant]:
    """The grants that the command's output points to, the likeliest first."""
    if config.sandbox == "off":
        return []
    output = done.tail(20_000)
    lacking = withheld(project, config)
    found = [grant for grant in lacking if grant.target and _is_named(grant, output)]
    found += [grant for grant in lacking if grant.kind == "network" and _NO_NETWORK.search(output)]
    if folder := _refused_folder(output, project, config):
        found.append(Grant("write", _as_written(folder, project)))
    return found


def explain(done: Completed, project: Project, config: CheckoutConfig) -> str | None:
    """For a command that may have failed only because of the sandbox: how, and the remedy."""
    if config.sandbox == "off":
        return None
    if advice := sandbox_advice.remedy_inside(done.tail(20_000)):
        return advice
    if found := suspects(done, project, config):
        grant = found[0]
        return f"{_PURPOSES[grant.kind].format(grant.target)} To change that, add `allow: {grant.text}` under ## Check."
    if re.search(r"read-only file ?system|\bEROFS\b", done.tail(20_000), re.I):
        return "The sandbox lets the checks write only in their workspace. Add `allow: write PATH` under ## Check."
    return None


def _is_named(grant: Grant, output: str) -> bool:
    name = grant.target if grant.kind == "env" else os.path.basename(grant.target)
    # A socket's own name is often a plain word, such as `bus`.
    name = grant.target.removeprefix("~") if name.isalpha() and grant.kind == "read" else name
    return bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", output))


def _refused_folder(output: str, project: Project, config: CheckoutConfig) -> Path | None:
    """A folder that the user can write to, named on a line that tells of a refusal."""
    origin = config.origin(project)
    links = [origin.work_tree / link for link in config.links]
    for line in filter(_REFUSED_WRITE.search, reversed(output.splitlines())):
        for quoted, bare in reversed(_PATH.findall(line)):
            # A relative path can only have left the workspace through a link.
            path = Path(os.path.normpath(project.folder / os.path.expanduser(quoted or bare)))
            folder = next(each for each in (path, *path.parents) if os.path.isdir(each))
            guarded = is_within(folder, origin.guarded) and not is_within(folder, links)
            if not (guarded or folder == folder.parent or _is_program(path)) and os.access(folder, os.W_OK):
                return folder
    return None


def _is_program(path: Path) -> bool:
    """A message often begins with the name of the program that prints it."""
    return os.path.isfile(path) and os.access(path, os.X_OK)


def _as_written(path: Path, project: Project) -> str:
    if path.is_relative_to(project.repo.work_tree):
        return os.path.relpath(path, project.folder)
    home = Path.home().resolve()
    return os.path.normpath(f"~/{path.relative_to(home)}") if path.is_relative_to(home) else str(path)
