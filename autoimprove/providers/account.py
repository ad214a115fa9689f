"""Reads an agent's own account of its change: a title, its reasoning, and what it supersedes."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from autoimprove.agent.provider import NoAnswer, Proposal
from autoimprove.providers.money import Tokens
from autoimprove.spec.model import Agent
from autoimprove.text import clip, duration, one_line

OUT_OF_MONEY = "the cost cap was reached"
OUT_OF_TURNS = "the turn limit was reached"
_FIELD = re.compile(
    r"^[ \t>#*_-]*(title|reasoning|supersedes|notes|follow[- _]up)[*_]*[ \t]*:(?:\*\*|__)?[ \t]*", re.I | re.M
)
_FENCE_LINE = re.compile(r"^[ \t]*```\w*[ \t]*$", re.M)
_LONGEST_REASONING = 4000


@dataclass(frozen=True)
class AgentReply:
    """How one session with a model ended."""

    text: str = ""
    tokens: Tokens = Tokens()  # noqa: RUF009 - frozen
    # Why autoimprove ended it early. What was edited until then is still a candidate.
    cut_short: str | None = None
    error: str | None = None
    output: str = ""
    # Why a CLI denied an edit, by the file's path. The path is empty where the CLI does not say.
    denials: dict[str, str] = field(default_factory=dict)
    # From a call to `finish`, in place of an account in the text.
    account: Proposal | None = None

    @classmethod
    def out_of_time(cls, agent: Agent) -> "AgentReply":
        return cls(error=f"the agent timed out after {duration(agent.timeout_s)}")

    def answer(self) -> str:
        """A question has no experiment to carry an error, so it is raised."""
        if self.error or not (self.text.strip() or self.cut_short):
            raise NoAnswer(
                f"No answer: {self.error or 'the reply was empty'}",
                "Check `judge`, `review`, `model` and `timeout` under ## Agent.",
            )
        return self.text

    def proposal(self) -> Proposal:
        said = self.account or read_account(self.text)
        if self.cut_short and not _FIELD.search(self.text):
            said = Proposal(title=f"Unfinished: {self.cut_short}", reasoning=said.reasoning)
        return replace(
            said,
            tokens_in=self.tokens.input if self.tokens else None,
            tokens_out=self.tokens.output if self.tokens else None,
            error=self.error,
            output=self.output,
        )


def read_account(text: str) -> Proposal:
    """Models decorate or ignore the format. Without one, the first line is the title."""
    before, *parts = _FIELD.split(_FENCE_LINE.sub("", text))
    names = (re.sub("[- _]", "_", name.lower()) for name in parts[::2])
    fields = dict(zip(names, map(str.strip, parts[1::2]), strict=True))
    title, _, after_title = (fields.get("title") or before.strip()).partition("\n")
    reasoning = (
        fields.get("reasoning") or (after_title.strip() if "title" in fields else "") or before.strip()
    )
    return said_in({**fields, "title": title, "reasoning": reasoning})


def said_in(fields: Mapping[str, str]) -> Proposal:
    numbers = re.match(r"(?:[\s,#\[*`]|and|experiments?|\d{1,9}\b)*", fields.get("supersedes", ""), re.I)
    return Proposal(
        title=one_line(_undecorated(fields["title"])),
        reasoning=clip(fields.get("reasoning", ""), _LONGEST_REASONING),
        supersedes=tuple(dict.fromkeys(map(int, re.findall(r"\d+", numbers[0] if numbers else "")))),
        notes=_unless_none(fields.get("notes", "")),
        follow_up=_unless_none(fields.get("follow_up", "")),
    )


def _unless_none(text: str) -> str:
    return "" if re.match(r"\W*(none\b|no\W*$|n/a\b|$)", text, re.I) else text


def _undecorated(title: str) -> str:
    title = title.strip().lstrip("# ").removeprefix("**").removesuffix("**")
    wrapped = re.fullmatch(r"([`\"])([^`\"]*)\1", title)
    return wrapped[2] if wrapped else title
