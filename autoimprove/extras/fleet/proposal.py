"""A first improve.md for a project that has none."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import replace

from autoimprove.errors import NotReady
from autoimprove.extras.fleet.config import Entry
from autoimprove.spec.parser import parse_spec
from autoimprove.spec.scope import matches
from autoimprove.spec.writer import format_field
from autoimprove.system.resources import render
from autoimprove.wizard.guide import Guide
from autoimprove.wizard.init.draft import Draft
from autoimprove.wizard.init.kinds import guess_kinds
from autoimprove.wizard.init.layout import brief_entries
from autoimprove.wizard.init.recipes import first_draft
from autoimprove.wizard.init.stack import stack_of
from autoimprove.wizard.init.survey import Survey

_PROSE = r"^(?!\.|(.*/)?(licen[sc]e|change(log|s)|requirements|program\.md)).*\.(md|mdx|rst|txt|adoc)$"


def offer_spec(guide: Guide, entry: Entry) -> None:
    """Show the proposal, and write it if the user agrees."""
    text, dialog = propose(entry), guide.dialog
    dialog.say(f"It has no improve.md. This one is proposed:\n\n{textwrap.indent(text, '    ')}")
    if not dialog.confirm("init", f"Write this to {guide.spec_path}?"):
        raise NotReady("It has no improve.md.", f"Write one, or run `autoimprove init` in {entry.folder}.")
    guide.write(guide.spec_name, text)


def propose(entry: Entry) -> str:
    survey = Survey(entry.folder)
    draft = _timed(survey, entry.benchmarks) if entry.benchmarks else _judged(survey)
    in_scope = matches(draft.scope, survey.files)
    if not in_scope:
        raise NotReady(
            "It has no improve.md, and no code or prose to propose one for.",
            f"Write one, or run `autoimprove init` in {entry.folder}.",
        )
    draft = replace(draft, exclude=tuple(each for each in draft.test_files if matches([each], in_scope)))
    text = render(
        "fleet/improve.md",
        name=entry.name,
        draft=draft,
        field=lambda key, value: f"{format_field(key, value)}\n" if value else "",
    )
    parse_spec(text)  # Never offer a file that would not load.
    return text


def _timed(survey: Survey, benchmarks: Sequence[str]) -> Draft:
    stack = stack_of(survey)
    command = benchmarks[0] if len(benchmarks) == 1 else " && ".join(map(_apart, benchmarks))
    return replace(
        first_draft("perf", survey, stack),
        test=command,
        test_files=stack.test_files,
        run=command,
        score="wall-time",
        goal="lower",
    )


def _judged(survey: Survey) -> Draft:
    stack = stack_of(survey)
    kind = guess_kinds(survey, stack)[0].kind
    draft = first_draft(kind if kind in ("prompt", "skill") else "perf", survey, stack)
    scope = draft.scope if matches(draft.scope, survey.files) else brief_entries(survey.named(_PROSE))
    return replace(draft, scope=scope, run=None, score="judge", goal="higher")


def _apart(command: str) -> str:
    """A subshell, wherever the command could hide another's failure or change its folder."""
    if re.search(r"[#\n]", command):
        return f"(\n{command}\n)"
    return f"( {command} )" if re.search(r"[;&|]|^(cd|exec|exit|export|source|\.) ", command) else command
