"""Reading what earlier releases stored. Nothing is rewritten on disk, and no other module knows the old forms."""

from collections.abc import Mapping
from dataclasses import replace

from autoimprove.journal.experiment import Experiment
from autoimprove.journal.schema import Json


def record(stored: Json) -> Json:
    """A journal record, in today's form."""
    if stored["type"] == "calibrated" and "plan" in stored:
        # The baseline's fields lay beside the set-up, which was called `plan`.
        return {**stored, "setup": _setup(stored["plan"]), "baseline": stored}
    return stored


def experiment(stored: Experiment, id_by_commit: Mapping[str | None, int]) -> Experiment:
    """The first release stored only the parent's commit."""
    if stored.parent_id is None:
        return replace(stored, parent_id=id_by_commit.get(stored.parent, 0))
    return stored


def _setup(plan: Json) -> Json:
    config = {**plan["recipe"], "by_products": plan["recipe"].get("artifacts", ())}
    return {**plan, "config": config}
