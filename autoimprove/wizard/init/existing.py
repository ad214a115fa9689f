"""Set-ups written for other optimisation loops, read as a draft."""

import json
import re
from dataclasses import dataclass, replace

from autoimprove.wizard.init.draft import Draft
from autoimprove.wizard.init.scope_list import listed_scope
from autoimprove.wizard.init.stacks.runners import just_recipes
from autoimprove.wizard.init.survey import Survey

# The measuring script, the checking script, the notes for the agent, and the log.
_LAYOUTS = (
    (".auto/measure.sh", ".auto/checks.sh", ".auto/prompt.md", ".auto/log.jsonl"),
    ("autoresearch.sh", "autoresearch.checks.sh", "autoresearch.md", "autoresearch.jsonl"),
)


@dataclass(frozen=True)
class Existing:
    description: str
    draft: Draft


def find_existing(survey: Survey, base: Draft) -> Existing | None:
    base = replace(base, score=None, goal=None, guards=(), caution=None)
    for measure, checks, notes, log in _LAYOUTS:
        if survey.has(measure):
            scripts = [path for path in (measure, checks) if survey.has(path)]
            draft = replace(
                base,
                scope=listed_scope(survey.text(notes), survey.files) or base.scope,
                context=(notes,) if notes in survey.files else (),
                run=f"bash {measure}",
                test=f"bash {checks}" if checks in scripts else base.test,
                test_files=(*base.test_files, *scripts),
            )
            return Existing(" with ".join(scripts), _with_logged_metric(draft, survey.text(log)))
    recipes = just_recipes(survey)
    if "measure" not in recipes:
        return None
    test = "just check" if "check" in recipes else base.test
    protected = (*base.test_files, *survey.named(r"^\.?justfile$"))
    description = "`just measure`" + (" with `just check`" if "check" in recipes else "")
    return Existing(description, replace(base, run="just measure", test=test, test_files=protected))


def _with_logged_metric(draft: Draft, log: str) -> Draft:
    """The log's latest header names the metric that counts, and which way is better."""
    for line in reversed(log.splitlines()):
        try:
            record = json.loads(line)
            name, goal = record["metricName"], record["bestDirection"]
        except (ValueError, KeyError, TypeError):
            continue
        if goal in ("lower", "higher") and re.fullmatch(r"[\w.]+", str(name)):
            return replace(draft, score=f"METRIC {name}", goal=goal)
    return draft
