"""Titles and messages for readers who know nothing of the run, in the style of the project's own log."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from autoimprove.journal.experiment import Experiment
from autoimprove.journal.state import RunState
from autoimprove.merge.changes import messages
from autoimprove.system.git import Repository
from autoimprove.text import one_line, printable

_CONVENTIONAL = re.compile(
    r"(?:build|chore|ci|docs|feat|fix|perf|refactor|revert|style|test)(?:\([^)]*\))?!?: (.+)"
)
_COMMITS_READ = 50


def title_of(state: RunState, experiment: Experiment) -> str:
    """A bundle has its members' titles, since its own names only their ids."""
    return one_line("; ".join(each.title for each in _members(state, experiment)), 200)


def reasoning_of(state: RunState, experiment: Experiment) -> str:
    return printable("\n\n".join(each.reasoning for each in _members(state, experiment))).strip()


def _members(state: RunState, experiment: Experiment) -> list[Experiment]:
    return [state.by_id[each] for each in experiment.bundles if each in state.by_id] or [experiment]


@dataclass(frozen=True)
class Conventions:
    """What most of the project's latest commits do."""

    # The type of a Conventional Commits subject, such as `perf`. Empty where subjects have none.
    kind: str
    lower_case: bool
    signs_off: bool

    @classmethod
    def of(cls, repo: Repository, head: str, kind: str) -> "Conventions":
        log = list(messages(repo, f"-{_COMMITS_READ}", "--no-merges", head).values())
        theirs = [each for each in log if "\nAutoimprove-" not in each] or log
        subjects = [_CONVENTIONAL.match(each) for each in theirs]
        return cls(
            kind if _most([bool(each) for each in subjects]) else "",
            _most([each[1][0].islower() for each in subjects if each]),
            _most(["\nSigned-off-by: " in each for each in theirs]),
        )

    def subject(self, title: str) -> str:
        if not self.kind or _CONVENTIONAL.match(title):
            return title
        # A name such as JSON or ByteBuffer keeps its capital.
        if self.lower_case and re.match(r"[A-Z][a-z]*\b(?![.(])", title):
            title = title[0].lower() + title[1:]
        return f"{self.kind}: {title.removesuffix('.')}"


def _most(facts: Sequence[bool]) -> bool:
    return sum(facts) > len(facts) / 2
