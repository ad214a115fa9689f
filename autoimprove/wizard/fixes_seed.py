"""Offering to make code with a fixed seed take ours, so that its score is not one seed's luck."""

import ast
import re
from contextlib import suppress

from autoimprove.dialog import NeedsAnswer
from autoimprove.measure.seeds import FIXED_SEED, VARIABLE
from autoimprove.merge.landing import land
from autoimprove.system import trees
from autoimprove.system.git import Entry
from autoimprove.system.working_tree import WorkingTree
from autoimprove.wizard.guide import Guide


def offer_to_pass_the_seed(guide: Guide, paths: list[str]) -> bool:
    """Returns whether the edit was made and committed. Unattended, nobody's code is edited."""
    repo, dialog, head = guide.project.repo, guide.dialog, guide.project.repo.head()
    entries, edits = repo.entries(head, paths), {}
    for path in (path for path in entries if path.endswith(".py")):
        old = repo.read_blob(f"{head}:{path}").decode(errors="surrogateescape")
        if VARIABLE not in old and (new := with_seed_passed(old)) != old:
            edits[path] = new
            dialog.say(
                "\n".join(f"    {path}: {line.strip()}" for line in new.splitlines() if VARIABLE in line)
            )
    with suppress(NeedsAnswer):
        if edits and dialog.confirm("seed", "Make that edit and commit it?", default=dialog.interactive):
            blobs = {
                path: Entry(entries[path].mode, repo.write_blob(text.encode(errors="surrogateescape")))
                for path, text in edits.items()
            }
            commit = repo.commit(
                trees.with_entries(repo, head, blobs), head, f"Take the random seed from {VARIABLE}"
            )
            land(WorkingTree(guide.project), head, commit, dialog.say)
            return True
    return False


def with_seed_passed(source: str) -> str:
    """Each fixed seed becomes the default for the variable. The source is returned as it is if that would not parse."""
    edited = FIXED_SEED.sub(
        lambda found: f'{found[0].removesuffix(found[1])}int(os.environ.get("{VARIABLE}", {found[1]}))',
        source,
    )
    try:
        body = ast.parse(edited).body
    except (SyntaxError, ValueError):
        return source
    if re.search(r"^import os\s*$", edited, re.M):
        return edited
    # After the docstring and any `from __future__`.
    first = next(
        each for each in body if not (_is_docstring(each) or getattr(each, "module", "") == "__future__")
    )
    at = min(each.lineno for each in (first, *getattr(first, "decorator_list", ()))) - 1
    lines = edited.split("\n")
    return "\n".join([*lines[:at], "import os" + "\r" * lines[at].endswith("\r"), *lines[at:]])


def _is_docstring(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
