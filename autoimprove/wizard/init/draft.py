"""An improve.md in the making, and its text."""

import re
from dataclasses import dataclass, field, replace

from autoimprove.spec.goal import Goal
from autoimprove.spec.model import Agent, Spec
from autoimprove.spec.parser import parse_spec
from autoimprove.spec.writer import format_field
from autoimprove.system.resources import render
from autoimprove.text import one_line
from autoimprove.wizard.agent_settings import with_agent

_NOT_WORKING = "This set-up is not working yet."
_WAY_ON = "Mend it until `autoimprove check` passes, and then delete this remark."


@dataclass(frozen=True)
class Draft:
    scope: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    context: tuple[str, ...] = ()
    test: str | None = None
    test_files: tuple[str, ...] = ()
    run: str | None = None
    # With a `run` but no `goal`, nobody knows yet which number counts, and `run` has to be tried.
    score: str | None = None
    goal: Goal | None = None
    guards: tuple[str, ...] = ()
    setup: str | None = None
    build: str | None = None
    link: tuple[str, ...] = ()
    holdout: str | None = None
    holdout_files: tuple[str, ...] = ()
    artifacts: tuple[str, ...] = ()
    same: str | None = None
    profile: str | None = None
    coverage: str | None = None
    pairing: str | None = None
    agent: Agent = field(default_factory=Agent)
    # What the user must know before the first run. It is said, and kept in the file as a comment.
    caution: str | None = None
    # Why it does not work yet, if that is known.
    fault: str | None = None


def draft_text(kind: str, name: str, draft: Draft, cap_usd: float | None = None) -> str:
    text = render(f"templates/{kind}.md", name=name, draft=draft, field=_field, mark=_mark)
    return with_agent(text, draft.agent, cap_usd)


def draft_spec(kind: str, draft: Draft) -> Spec:
    """The draft as it would load, finished or not. Raises SpecError for a value that improve.md cannot hold."""
    return parse_spec(
        draft_text(kind, "draft", replace(draft, goal=draft.goal or "lower")), require_run=False
    )


def without_mark(text: str) -> str:
    return re.sub(rf"(?m)^<!-- {re.escape(_NOT_WORKING)} .* -->(\r?\n){{1,2}}", "", text)


def _mark(fault: str) -> str:
    """A comment for the top of the file. The fault may quote a command, which must not end the comment."""
    return f"{_NOT_WORKING} {one_line(fault, 300).replace('-->', '- ->')} {_WAY_ON}"


def _field(key: str, value: str | tuple[str, ...] | None) -> str:
    return f"{format_field(key, value)}\n" if value else ""
