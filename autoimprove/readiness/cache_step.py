"""Readiness: what `run` leaves behind, and which of it may stay from one sample to the next."""

from contextlib import suppress

from autoimprove.dialog import NeedsAnswer, Question
from autoimprove.readiness.try_out import TryOut
from autoimprove.spec.model import Spec
from autoimprove.spec.paths import matches
from autoimprove.spec.values import split_list
from autoimprove.system import confirmations
from autoimprove.text import some
from autoimprove.wizard.guide import Guide


def ask_what_may_stay(guide: Guide, spec: Spec, tried: TryOut) -> bool:
    """Returns whether improve.md was changed."""
    project, dialog = guide.project, guide.dialog
    written = [project.from_root(path) for path in tried.written]
    if written and tried.setup.config.in_place:
        dialog.warn(
            f"`run` leaves {some(written)} in your checkout. "
            "In place nothing is deleted, so a later sample can read that."
        )
        return False
    if not (written := [path for path in written if path not in matches(spec.check.artifacts, written)]):
        return False
    dialog.say(
        f"  `run` creates {some(written, 8)}. That is removed after each sample, so that no change can gain from it."
    )
    if spec.check.cache or confirmations.recall(project, "cache") == written[:50]:
        return False
    # A run that needed no answer before this question existed must still need none.
    with suppress(NeedsAnswer):
        answer = dialog.ask(
            Question("cache", "Which may stay, such as a download that no change affects?", "none")
        )
        if answer.lower() not in ("none", "no", "n"):
            guide.set_field("cache", written if answer.lower() in ("all", "yes", "y") else split_list(answer))
            return True
        confirmations.remember(project, "cache", written[:50])
    return False
