"""Replacing a retired recipe in an improve.md. The title, the stop rules, the agent and the instructions stay."""

from autoimprove.spec.keys import KEYS
from autoimprove.spec.parser import read_spec_text
from autoimprove.spec.writer import texts_of, with_field
from autoimprove.system.files import write_atomically
from autoimprove.wizard.guide import Guide
from autoimprove.wizard.init import k8s, sql
from autoimprove.wizard.init.draft import Draft, draft_spec
from autoimprove.wizard.init.survey import Survey

_RECIPES = {"sql": sql.recipe, "k8s": k8s.recipe}


def renew_recipe(guide: Guide, kind: str) -> None:
    """The old `test` goes too, since it may reach the same service."""
    draft = _RECIPES[kind](guide, Draft(), Survey(guide.project.folder))
    renewed, text = draft_spec(kind, draft), read_spec_text(guide.spec_path)
    for key in KEYS:
        if key.section in ("Change", "Check") and key.is_set(renewed):
            texts = texts_of(key, renewed)
            text = with_field(text, f"{key.section}.{key.name}", texts if key.repeatable else texts[0])
    write_atomically(guide.spec_path.resolve(), text)
    guide.dialog.step(guide.spec_name, True, f"has the new {kind} recipe")
    guide.dialog.warn(draft.caution or "")
