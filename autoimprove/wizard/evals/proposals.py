"""Cases and labels that a model proposes. They are model-labelled until a person confirms them."""

import contextlib
import json
from collections.abc import Sequence

from autoimprove.spec.model import Agent
from autoimprove.spec.scope import matches
from autoimprove.system.resources import render
from autoimprove.system.secrets import redact
from autoimprove.text import clip
from autoimprove.wizard.evals.cases import MODEL_LABELLED, Case, expected_value
from autoimprove.wizard.evals.kinds import Kind
from autoimprove.wizard.guide import Guide
from autoimprove.wizard.init.survey import Survey

WANTED_CASES = 40
MOST_EXCERPTS = 60
EXCERPT_BUDGET = 60_000


def propose(guide: Guide, kind: Kind, inputs: Sequence[Case] = ()) -> list[Case]:
    """Labels for `inputs`, or new cases if there are none. Empty when there is no model to ask."""
    spec = guide.spec_if_any()
    prompt = render(
        "evals/cases.md",
        kind=kind,
        amount=WANTED_CASES,
        inputs=[json.dumps(case.input, ensure_ascii=False) for case in inputs],
        instructions=spec.instructions if spec else "",
        excerpts=_excerpts(guide, spec.check.holdout_files if spec else ()),
    )
    reply = guide.ask_model(prompt, spec.agent if spec else Agent()) or ""
    cases = []
    for line in reply.splitlines():
        with contextlib.suppress(ValueError, KeyError, TypeError):
            row = json.loads(line.strip().rstrip(","))
            cases.append(Case(row["input"], expected_value(kind.name, row["expected"]), MODEL_LABELLED))
    asked = {case.key for case in inputs}
    usable = (case for case in cases if case.input and case.expected is not None)
    return list({case.key: case for case in usable if not asked or case.key in asked}.values())


def _excerpts(guide: Guide, holdout_files: Sequence[str]) -> dict[str, str]:
    survey = Survey(guide.project.folder)
    hidden = {*matches(holdout_files, survey.files), *survey.named(r"(^|/)(\.|evals)")}
    paths = [path for path in survey.named(r"\.(md|txt|rst|jsonl|py)$") if path not in hidden]
    paths = sorted(paths, key=lambda path: path.endswith(".py"))[:MOST_EXCERPTS]
    return {path: clip(redact(survey.text(path)), EXCERPT_BUDGET // len(paths)) for path in paths}
