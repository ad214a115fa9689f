"""Bringing the scripts of an earlier `eval-init` up to date. The cases and the settings stay as they are."""

import posixpath

from autoimprove.errors import NotReady
from autoimprove.spec.model import Spec
from autoimprove.spec.scope import command_scripts
from autoimprove.system.raw_files import File
from autoimprove.system.resources import bundled
from autoimprove.system.working_tree import WorkingTree, Write
from autoimprove.text import some
from autoimprove.wizard.guide import Guide


def harness_folder(guide: Guide, spec: Spec) -> str | None:
    """Where the graded eval that `run` starts is, if eval-init wrote it."""
    files = guide.project.files()
    scripts = (path for path in command_scripts(spec.check.run or "", files) if path.endswith("/score.py"))
    return next(
        (folder for folder in map(posixpath.dirname, scripts) if f"{folder}/worker.py" in files), None
    )


def renew(guide: Guide, spec: Spec) -> list[str]:
    """Returns the files that were rewritten. Git has their earlier versions."""
    project, tree = guide.project, WorkingTree(guide.project)
    if not (folder := harness_folder(guide, spec)):
        raise NotReady(
            "`run` starts no script that eval-init wrote.", "Write one with `autoimprove eval-init`."
        )
    current = {
        project.to_root(f"{folder}/{each.name}"): each for each in bundled("protocols/evals").glob("*.py")
    }
    before = {path: file for path, file in tree.read(current).items() if file}
    after = {path: File(file.mode, current[path].read_bytes()) for path, file in before.items()}
    changed = sorted(path for path in before if before[path] != after[path])
    if edited := sorted(set(changed) & project.repo.uncommitted().keys()):
        raise NotReady(
            f"You have uncommitted edits to {tree.names(edited)}.", "Commit them, then run this again."
        )
    tree.write(Write(before, after))
    names = [project.from_root(path) for path in changed]
    guide.dialog.say(
        f"Renewed {some(names)}. Read `git diff` for any edits of your own, "
        "commit, and start with `autoimprove --fresh`."
        if names
        else "The scripts are up to date."
    )
    return names
