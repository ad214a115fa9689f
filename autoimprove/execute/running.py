"""Running a command in a checkout of either kind, with the access of its role."""

import hashlib
import os
import shlex
import shutil
import sys
import tempfile
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from autoimprove.execute import tool_caches
from autoimprove.execute.access import Access, Role, Site, access_for
from autoimprove.execute.checkout import SAMPLE_TEMP, Place
from autoimprove.execute.completed import Completed
from autoimprove.execute.executor import Command, Executor
from autoimprove.execute.executors import executor_for
from autoimprove.execute.layers import Layers
from autoimprove.execute.opens import counting_opens
from autoimprove.system import credentials
from autoimprove.system.checkout_config import CheckoutConfig
from autoimprove.system.files import remove, write_atomically
from autoimprove.system.private_folder import private_folder
from autoimprove.system.project import Project

_LOGIN_FILES = ("*cred*.json", "auth.json", ".env")


class OwnFiles(Place):
    """The user's own checkout, as it is."""

    def __init__(self, project: Project, config: CheckoutConfig) -> None:
        self.project, self.config = project, config
        self.root, self.path = project.repo.work_tree, project.folder
        self._layers = Layers(project.area / "own-files", project.area)

    def execute(self, command: Command) -> Completed:
        site = Site(self.project, self.config, self.root, command.writable, sees_holdout=True)
        return run_at(site, self._layers, command)


def run_at(site: Site, layers: Layers, command: Command, access: Access | None = None) -> Completed:
    """`access` stands in for that of the command's role."""
    role, login = command.role, command.login
    project, config = site.project, site.config
    executor = executor_for(config.sandbox, real_owners=login.real_owners)
    borrowed = site.root == project.repo.work_tree
    variables = {**_own_command_on_path(), **({} if borrowed else _in_a_copy(site, role, executor))}
    with ExitStack() as made:
        if role == "sample" and config.sealed and not borrowed:
            temp = Path(tempfile.mkdtemp(prefix=SAMPLE_TEMP))
            made.callback(remove, temp)
            site, variables["TMPDIR"] = replace(site, writable=[*site.writable, temp]), str(temp)
        if role == "sample" and not borrowed and executor.can_layer(site.root):
            site = replace(site, layered=[site.root / ".git"])  # No sweep looks there.
        if not executor.mounts:
            site = replace(site, shielded=())  # Landlock could then make no file beside them.
        stack = made.enter_context(layers.stack_for(role))
        access = access or access_for(role, site, login)
        command = replace(command, env={**variables, **command.env}, owner=project.key)
        done = counting_opens(lambda watched: executor.run(watched, access, stack), command)
    # Afterwards, since an agent may have refreshed its login.
    granted = config.origin(project).paths((*config.allow, *config.agent_allow), "read")
    logins = [file for folder in login.write for name in _LOGIN_FILES for file in folder.glob(name)]
    credentials.learn_from([*project.credential_files, *granted, *login.read, *logins])
    if role == "setup":
        credentials.learn_from(credentials.registry_logins())
    if role != "agent":
        project.spending.read(done.stdout, done.stderr)
    return done


def _own_command_on_path() -> dict[str, str]:
    """The variables that let a command call `autoimprove`, however it was started.

    Our own scripts folder would bring our Python along, so this one holds nothing else.
    """
    if shutil.which("autoimprove"):
        return {}
    folder = private_folder("/tmp") / f"bin-{hashlib.sha256(os.fsencode(sys.executable)).hexdigest()[:12]}"
    if not os.access(script := folder / "autoimprove", os.X_OK):
        write_atomically(script, f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -P -m autoimprove "$@"\n')
        script.chmod(0o755)
    return {"PATH": os.pathsep.join([*os.get_exec_path(), str(folder)])}


def _in_a_copy(site: Site, role: Role, executor: Executor) -> dict[str, str]:
    project = site.project
    variables = {
        **site.config.environment(site.root),
        **tool_caches.unshared(site.root / project.prefix, sample=role == "sample"),
        # So that a scorer can hide its cases from training in every copy of the project.
        "AUTOIMPROVE_ORIGIN": str(project.folder),
        "AUTOIMPROVE_WORKSPACES": str(project.area),
    }
    environments = [project.repo.work_tree / link for link in site.config.links if link.endswith(".venv")]
    if not all(executor.can_layer(each.resolve()) for each in environments):
        # `uv run` would install this copy into the user's own environment, or fail to.
        variables["UV_NO_SYNC"] = "1"
    return variables
