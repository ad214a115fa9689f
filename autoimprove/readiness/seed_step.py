"""Readiness: code that draws random numbers from a fixed seed has one seed's luck in its score."""

import ast
import re
from contextlib import suppress

from autoimprove.dialog import NeedsAnswer
from autoimprove.measure.checkout_pair import FIRST_PAIR, CheckoutPair
from autoimprove.measure.sample import Failure
from autoimprove.measure.seeds import FIXED_SEED, VARIABLE
from autoimprove.merge.landing import land
from autoimprove.readiness.canary import SEED
from autoimprove.readiness.try_out import TryOut
from autoimprove.spec.languages import CODE
from autoimprove.spec.model import Spec
from autoimprove.spec.scope import Scope
from autoimprove.system import trees
from autoimprove.system.git import Entry
from autoimprove.system.working_tree import WorkingTree
from autoimprove.text import some
from autoimprove.wizard.guide import Guide

_DRAWS = r"random|\brand\(|manual_seed|PRNGKey|\brng\b"


def files_with_one_seed(guide: Guide, spec: Spec, scope: Scope, tried: TryOut) -> list[str]:
    """Those that draw random numbers, if the score is the same under another seed. Paths are from the root."""
    project, setup = guide.project, tried.setup
    # A test's random inputs are no part of the score.
    scripts = (path for path in scope.scripts if path.rpartition("/")[2] in (spec.check.run or ""))
    sources = [
        project.to_root(path) for path in dict.fromkeys((*scripts, *scope.files)) if path.endswith(CODE)
    ][:2000]
    if not (sources and spec.check.scored) or spec.check.metered or spec.check.runs == 1:
        return []
    listed = (
        project.repo.maybe("grep", "-z", "-l", "-i", "-E", _DRAWS, setup.base_commit, "--", *sources) or ""
    )
    drawing = [each.partition(":")[2] for each in listed.split("\0")[:-1]]
    if not (seeded := [path for path in drawing if FIXED_SEED.search(_text(guide, setup.base_commit, path))]):
        return []
    checkouts = CheckoutPair(project, spec.check, setup, FIRST_PAIR)
    checkouts.stage(setup.base_commit, setup.base_commit)
    try:
        checkouts.prepare("candidate", SEED)
        reading = checkouts.run("candidate", SEED + 1).score
    except Failure:
        return []  # Measuring the baseline will say why.
    finally:
        checkouts.release()
    return seeded if reading and reading.value == tried.score else []


def offer_to_pass_the_seed(guide: Guide, paths: list[str]) -> bool:
    """Returns whether the edit was made and committed. Unattended, nobody's code is edited."""
    repo, dialog, head = guide.project.repo, guide.dialog, guide.project.repo.head()
    entries, edits = repo.entries(head, paths), {}
    for path in (path for path in entries if path.endswith(".py")):
        old = _text(guide, head, path)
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
    at, lines = (
        min(each.lineno for each in (first, *getattr(first, "decorator_list", ()))) - 1,
        edited.split("\n"),
    )
    return "\n".join([*lines[:at], "import os" + "\r" * lines[at].endswith("\r"), *lines[at:]])


def caveat(guide: Guide, paths: list[str]) -> str:
    names = some([guide.project.from_root(path) for path in paths], 3)
    return f"The score comes from one fixed seed ({names}) and ignores {VARIABLE}, so a gain may be that seed's luck."


def _is_docstring(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _text(guide: Guide, commit: str, path: str) -> str:
    return guide.project.repo.read_blob(f"{commit}:{path}").decode(errors="surrogateescape")
