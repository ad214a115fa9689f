"""Questions that a run can do without."""

from autoimprove.dialog import YES_NO, Dialog, NeedsAnswer, Question


def offer(dialog: Dialog, question: Question, declined: str) -> str:
    """The answer, or `declined` where nobody is there to give one."""
    try:
        return dialog.ask(question).strip()
    except NeedsAnswer:
        how = "yes" if question.choices == YES_NO else "TEXT"
        dialog.say(f"  Skipped: {question.text} (--answer {question.id}={how})")
        return declined


def accepted(dialog: Dialog, question_id: str, text: str, *, default: bool) -> bool:
    return offer(dialog, Question(question_id, text, "yes" if default else "no", YES_NO), "no") == "yes"
