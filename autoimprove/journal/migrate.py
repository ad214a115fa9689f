"""Reading what earlier releases stored. Nothing is rewritten on disk, and no other module knows the old forms."""

from autoimprove.journal.schema import Json


def record(stored: Json) -> Json:
    """A journal record, in today's form."""
    if stored["type"] == "calibrated" and "plan" in stored:
        return {**stored, "setup": _setup(stored["plan"])}
    return stored


def _setup(plan: Json) -> Json:
    config = {**plan["recipe"], "by_products": plan["recipe"].get("artifacts", ())}
    return {**plan, "config": config}
