"""Is this set of cases fit to optimise against?"""

import posixpath
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from autoimprove.errors import NotReady, UsageError
from autoimprove.spec.encoding import decode
from autoimprove.text import count, some
from autoimprove.wizard.evals.cases import Case
from autoimprove.wizard.guide import Guide

MOST_LABELS = 50
SEARCH_BYTES = 200 * 2**20
_POSITIVE = ("1", "true", "yes", "y", "positive", "pos")


def with_existing_items(guide: Guide, kind: str, cases: Sequence[Case], origin: Path | None) -> list[Case]:
    """The cases whose expected documents or reference images exist. No system can get the others right."""
    needs = [_items(case) for case in cases]
    wanted = {item for items in needs for item in items}
    if kind == "image":
        missing = {item for item in wanted if not (guide.project.folder / item).is_file()}
    else:
        missing = _absent_from_project(guide, wanted, origin)
    if not missing:
        return list(cases)
    names = some(sorted(missing))
    if missing == wanted and kind == "image":
        raise UsageError(
            f"These reference images do not exist: {names}.", "Give paths from the project folder."
        )
    if missing == wanted:
        guide.dialog.warn(f"The documents are not in this project, so the ids ({names}) were not checked.")
        return list(cases)
    sound = [case for case, items in zip(cases, needs, strict=True) if missing.isdisjoint(items)]
    guide.dialog.warn(f"Expected, but nowhere in this project: {names}.")
    question = f"Leave out the {count(len(cases) - len(sound), 'case')} affected?"
    # When most are missing, the documents are likelier to be kept elsewhere than mistyped.
    leave_out = sound and guide.dialog.confirm("eval-drop-missing", question, len(sound) * 2 > len(cases))
    return sound if leave_out else list(cases)


def _items(case: Case) -> list[str]:
    return [str(item) for item in (case.expected if isinstance(case.expected, list) else [case.expected])]


def _absent_from_project(guide: Guide, ids: set[str], origin: Path | None) -> set[str]:
    """An id exists if it names a file, or is a whole word in one."""
    missing, budget, files = set(ids), SEARCH_BYTES, guide.project.files()
    for path in files:
        parts = path.split("/")
        tails = ["/".join(parts[at:]) for at in range(len(parts))]
        missing -= {*tails, *(posixpath.splitext(tail)[0] for tail in tails)}
    for file in (guide.project.folder / path for path in files):
        if missing and file.is_file() and file.resolve() != origin and file.stat().st_size < budget:
            budget -= file.stat().st_size
            text = decode(file.read_bytes()).text
            missing = {each for each in missing if not _has_word(text, each)}
    return missing


def _has_word(text: str, word: str) -> bool:
    return word in text and re.search(rf"(?<![\w-]){re.escape(word)}(?![\w-])", text) is not None


def label_settings(cases: Sequence[Case]) -> dict[str, Any]:
    """A classifier's labels and, if there are two, which is the positive one."""
    counts = Counter(str(case.expected).casefold() for case in cases if case.expected is not None)
    if len(counts) < 2:
        raise NotReady("A classifier needs cases of at least two labels.", "Pass --from FILE, with labels.")
    if len(counts) > MOST_LABELS or (len(cases) >= 10 and len(counts) > 0.8 * len(cases)):
        raise UsageError(
            f"There are {len(counts)} different labels, so they do not look like classes.",
            "Name the label's column `label`. To score a regression, use --type ml.",
        )
    positive = None
    if len(counts) == 2:
        rarer = min(sorted(counts, reverse=True), key=lambda label: counts[label])
        numeric = all(re.fullmatch(r"-?\d+", label) for label in counts)
        positive = max(counts, key=int) if numeric else next((p for p in _POSITIVE if p in counts), rarer)
    return {"labels": sorted(counts), "positive": positive}


def confirm_room_to_improve(guide: Guide, metric: str, baseline: float, failures: str) -> None:
    if 0 < baseline < 1:
        return
    if baseline == 0:
        problem = (
            f"The baseline {metric} is 0: the answers are probably not in the form expected.\n{failures}"
        )
        remedy = "Make the system's output and the cases agree."
    else:
        problem = f"The baseline {metric} is already 1, so nothing can improve on it."
        remedy = "Add cases that the system gets wrong."
    guide.dialog.warn(problem)
    if not guide.dialog.confirm("eval-keep", "Keep this eval all the same?", default=False):
        raise NotReady(
            "An eval with that baseline was not kept.",
            f"{remedy} To keep it as it is: --answer eval-keep=yes.",
        )
