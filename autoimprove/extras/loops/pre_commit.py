"""`--on pre-commit`: blocking a commit whose staged files fail. No agent is involved."""

import hashlib
import os
import shlex
import shutil
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from autoimprove.dialog import Dialog
from autoimprove.errors import NotReady
from autoimprove.execute.withheld import explain
from autoimprove.extras.loops import git_hook
from autoimprove.journal.setup import Setup
from autoimprove.measure.checkout_pair import clean_checkouts
from autoimprove.measure.sample import Failure
from autoimprove.objectives.pass_fail import first_failure
from autoimprove.readiness import consent, needs
from autoimprove.spec.grants import parse_grant
from autoimprove.spec.model import Check, Spec
from autoimprove.system import confirmations
from autoimprove.system.files import write_atomically
from autoimprove.system.git import Git
from autoimprove.system.project import Project
from autoimprove.system.resources import render
from autoimprove.text import one_line, slug


def install(project: Project, dialog: Dialog, spec: Spec, reference: str) -> Path:
    """`reference` is what finds the loop again from the project folder. Returns the hook's file."""
    from autoimprove.extras.loops import guard_needs
    from autoimprove.wizard import ready_consent

    subject = f"pre-commit {spec.name}"
    ready_consent.confirm(main_checkout(project), dialog, _commands(spec), subject=subject)
    confirmations.remember(
        main_checkout(project), f"{subject} needs", guard_needs.find(project, dialog, spec)
    )
    hook = git_hook.add(project.repo)
    quoted = {"folder": project.prefix, "python": sys.executable, "loop": reference}
    values = {name: shlex.quote(value) for name, value in quoted.items()}
    write_atomically(
        _script(project, spec.name), render("loops/guard.sh", shown=one_line(reference), **values)
    )
    if git_hook.is_regenerated(hook):
        command = f"autoimprove loop --staged {shlex.quote(reference)}"
        dialog.warn(f"Your hook manager may write {hook.name} anew. To be safe, have it run `{command}`.")
    return hook


def uninstall(project: Project, name: str) -> bool:
    """Returns whether it was installed."""
    script = _script(project, name)
    if not script.exists():
        return False
    script.unlink()
    if not any(script.parent.iterdir()):
        script.parent.rmdir()
        git_hook.take_out(project.repo)
    return True


def check_staged(project: Project, spec: Spec, reference: str) -> Failure | None:
    """Run the command in a clean checkout of what is about to be committed."""
    subject = f"pre-commit {spec.name}"
    if not consent.is_confirmed(main_checkout(project), _commands(spec), subject):
        raise NotReady(
            f"What {spec.name} would run has not been confirmed, so the commit is held back.",
            f"Review it with `autoimprove loop {shlex.quote(reference)} --on pre-commit`, "
            "or skip the hooks once with `git commit --no-verify`.",
        )
    commit = project.repo.commit(_staged_tree(project), project.repo.resolve("HEAD"), "Staged files")
    found = confirmations.recall(main_checkout(project), f"{subject} needs") or {}
    spec = consent.with_grants(spec, map(parse_grant, found.get("allow", ())))
    config = needs.config_for(
        project, spec, commit, [*needs.likely_links(project, spec), *found.get("links", ())]
    )
    setup = Setup(commit, "", replace(config, python_path=needs.import_roots(project)))
    # Not through a runner: a commit should not wait for a run that is measuring.
    with clean_checkouts(project, spec.check, setup) as checkouts:
        checkouts.stage(commit, commit)
        failure = first_failure(checkouts)
    if failure and failure.completed and (cause := explain(failure.completed, project, config)):
        failure.reason += f". {cause} Then install the guard again"
    return failure


def _staged_tree(project: Project) -> str:
    """For `git commit -a` and `git commit PATH`, git names an index that holds just that commit."""
    repo = project.repo
    index = repo.work_tree / os.environ.get("GIT_INDEX_FILE", repo.git_dir / "index")
    with tempfile.TemporaryDirectory(prefix="autoimprove-") as scratch:
        copy = Path(scratch, "index")
        if index.exists():
            shutil.copy2(index, copy)
        return Git(repo.git_dir, repo.work_tree, copy)("write-tree")


def _commands(spec: Spec) -> Spec:
    """The part of a loop that a guard uses, and so needs confirmed."""
    check = spec.check
    return Spec(
        "",
        check=Check(
            test=check.test, setup=check.setup, link=check.link, sandbox=check.sandbox, allow=check.allow
        ),
    )


def main_checkout(project: Project) -> Project:
    """Linked worktrees share their hooks, so they share the confirmation too."""
    folder = project.repo.common_dir.parent / project.prefix
    usual_layout = project.repo.common_dir.name == ".git" and folder.is_dir()
    return Project(folder if usual_layout else project.folder)


def _script(project: Project, name: str) -> Path:
    digest = hashlib.sha256(os.fsencode(f"{project.prefix}\0{name}")).hexdigest()[:8]
    return project.repo.common_dir / git_hook.GUARDS / f"{slug(name, 'loop')}-{digest}.sh"
