"""Follows an agent CLI's output as it arrives, to count money and to stop it in time."""

import json
import os
import time
from abc import ABC, abstractmethod
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal

from autoimprove.agent.provider import ProviderError, Workspace
from autoimprove.execute.completed import Completed
from autoimprove.providers import failures
from autoimprove.providers.account import OUT_OF_MONEY, OUT_OF_TURNS, AgentReply
from autoimprove.providers.money import Meter
from autoimprove.providers.project_files import ProjectFiles
from autoimprove.spec.model import Agent
from autoimprove.text import clip, one_line, strip_escapes

Event = dict[str, Any]

MAX_CALLS = 100
HIDDEN_RESET_S = 60
# Left alone, a CLI retries for minutes. That is only worth a while when there is paid work to lose.
_STRIKES_AT_START = 2
_STRIKES_LATER = 5


@dataclass(eq=False)
class Transcript(ABC):
    agent: Agent
    workspace: Workspace
    who: str
    login: str
    most_calls: int
    # The agent's latest message, and whether the CLI said that it was done.
    text: str = ""
    finished: bool = False
    cut_short: str | None = None
    calls: int = 0
    # The latest failure that no successful model call has followed.
    complaint: str | None = None
    error: ProviderError | None = None
    stop: bool = False

    def __post_init__(self) -> None:
        self.meter = Meter(self.agent, self.workspace)
        self._denials: dict[str, str] = {}
        self._strikes = 0
        self._log: deque[str] = deque(maxlen=40)

    @abstractmethod
    def read_event(self, event: Event) -> None:
        """Take in one JSON line of stdout."""

    def read_log(self, line: str) -> bool:
        """Take in any other line, and say whether it could help a person to see what went wrong."""
        return True

    def close(self) -> None:  # noqa: B027 - optional
        """The process has ended, in whatever way."""

    def on_line(self, stream: Literal["stdout", "stderr"], line: str) -> bool:
        if stream == "stdout" and line.startswith("{"):
            # A line cut short, or an event of a shape that a later version brings, is no reason to crash.
            with suppress(ValueError, LookupError, TypeError, AttributeError):
                self.read_event(json.loads(line))
        elif line.strip() and self.read_log(plain := strip_escapes(line)):
            self._log.append(clip(plain, 500))
        return self.stop

    def called(self) -> None:
        """A model call succeeded."""
        self.calls += 1
        self._strikes = 0
        self.complaint = self.error = None

    def going_on(self) -> None:
        """The agent is heading for another model call. No tool may be running: its write would be torn."""
        if self.meter.must_stop:
            self.cut_short, self.stop = OUT_OF_MONEY, True
        elif self.calls >= self.most_calls:
            self.cut_short, self.stop = OUT_OF_TURNS, True

    def denied(self, path: str, why: str) -> None:
        """The CLI did not carry out an edit. Outside the scope, that is just as it should be."""
        name = ProjectFiles(self.workspace).name(path) if path else ""
        inside = not os.path.isabs(name) and not name.startswith("../")
        if not name or (inside and self.workspace.may_edit(name)):
            self._denials.setdefault(name, one_line(why, 200))

    def failed(self, said: str, status: int | None = None, retry_at: float | None = None) -> None:
        self.complaint = said
        self.error = failures.classify(self.who, said, login=self.login, status=status, retry_at=retry_at)

    def assume_hidden_reset(self) -> None:
        """For a rate limit whose time the CLI was told, but keeps to itself."""
        if self.error and self.error.kind == "transient":
            self.error = ProviderError(
                self.error.message, kind="limit", retry_at=time.time() + HIDDEN_RESET_S
            )

    def retrying(self, said: str, status: int | None = None, retry_at: float | None = None) -> None:
        """A call failed and the CLI will try again. One retry is always allowed: it may renew a token."""
        self.failed(said, status, retry_at)
        self.error = self.error or failures.outage(self.who, said)
        self._strikes += 1
        worth_waiting = self.calls and not (self.error and self.error.kind == "fatal")
        self.stop |= self._strikes >= (_STRIKES_LATER if worth_waiting else _STRIKES_AT_START)

    def outcome(self, done: Completed) -> AgentReply:
        if self.meter.fault:
            raise self.meter.fault
        log = "\n".join(self._log)
        if self.cut_short or (self.finished and not self.complaint):
            return AgentReply(self.text, self.meter.tokens, self.cut_short, output=log, denials=self._denials)
        if self.complaint is None and done.ended is None and not self.calls:
            # It never reached the model, so its last words are about its own set-up.
            self.error = failures.classify(self.who, "\n".join(list(self._log)[-4:]), login=self.login)
        if self.error:
            raise self.error
        if done.ended == "timeout":
            return replace(
                AgentReply.out_of_time(self.agent), text=self.text, tokens=self.meter.tokens, output=log
            )
        how = "did not finish" if done.ok or self.stop else done.failure
        why = self.complaint or (self._log[-1] if self._log and done.ended is None else "")
        error = f"{self.who} {how}: {one_line(why, 400)}" if why else f"{self.who} {how}."
        return AgentReply(self.text, self.meter.tokens, error=error, output=log)
