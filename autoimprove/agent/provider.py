"""The port through which any agent proposes changes."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from autoimprove.errors import AutoimproveError, NotReady
from autoimprove.execute.access import ANY_MODEL, Login
from autoimprove.execute.completed import Completed, OnLine
from autoimprove.journal.experiment import Experiment
from autoimprove.spec.goal import Goal
from autoimprove.spec.model import Agent


@dataclass(frozen=True)
class Proposal:
    """What an agent says about the edit it left in the workspace. Never a score or a verdict."""

    title: str = ""
    reasoning: str = ""
    supersedes: tuple[int, ...] = ()
    tokens_in: int | None = None
    tokens_out: int | None = None
    # Set when the agent crashed or ran out of time; the experiment is then an `error`.
    error: str | None = None
    output: str = ""
    # JSON values that come back in `Workspace.history`.
    data: dict[str, Any] = field(default_factory=dict)
    # For the briefs of later experiments.
    notes: str = ""
    # Calls this a first step, and says what comes next. The next experiment then starts from it.
    follow_up: str = ""


class ProviderError(AutoimproveError):
    """The service failed, not the idea, so no experiment is recorded.

    `transient` is retried after a back-off, `limit` at `retry_at` (epoch seconds), and `fatal` ends the run.
    """

    def __init__(
        self,
        message: str,
        remedy: str = "",
        *,
        kind: Literal["transient", "limit", "fatal"] = "fatal",
        retry_at: float | None = None,
    ) -> None:
        super().__init__(message, remedy)
        self.kind = kind
        self.retry_at = retry_at


class NoAnswer(ProviderError):
    """One question got no answer, though the service is up and the account is sound. It costs one experiment."""


class Workspace(ABC):
    """A private copy of the project, and the engine's services, for one proposal."""

    # The project folder inside the copy. Other paths are relative to it.
    path: Path
    # A writable folder outside the copy, emptied for each proposal.
    scratch: Path
    experiment: int
    goal: Goal
    # The files in scope, and the read-only `context` files.
    files: Sequence[str]
    context: Sequence[str]
    history: Sequence[Experiment]
    # A read-only folder with every earlier experiment's diff, verdict and output.
    history_folder: Path | None = None
    # The engine's tools that this proposal may use.
    tools: Sequence[str] = ()
    # `setup` for a turn that drafts improve.md and its scripts, before there is a run.
    task: Literal["propose", "setup"] = "propose"

    def call_tool(self, name: str, argument: str = "") -> tuple[str, bool]:
        """Run one of `tools` on the edits as they stand. Returns what it says, and whether it went well."""
        return f"There is no tool called {name}.", False

    @abstractmethod
    def may_edit(self, path: str) -> bool:
        """Whether the scope allows changing, creating or deleting `path`."""

    @abstractmethod
    def run(
        self,
        argv: Sequence[str],
        *,
        stdin: str = "",
        env: Mapping[str, str] | None = None,
        on_line: OnLine | None = None,
        login: Login = ANY_MODEL,
    ) -> Completed:
        """Run a program in `path`, sandboxed, until the proposal's time is up. `env` adds variables."""

    @abstractmethod
    def spend(self, cost_usd: float) -> None:
        """Record money as soon as it is spent. Leave an unknown cost unreported."""

    @abstractmethod
    def dollars_left(self) -> float | None:
        """What is left under the cost cap, if there is one. At 0, make no further model call."""

    @abstractmethod
    def seconds_left(self) -> float:
        """What is left of the proposal's time. Call it often: it raises once the run is stopping."""


class Provider(ABC):
    """Subclass this, and register the class in the `autoimprove.providers` entry point group."""

    # A model-backed agent gets a repair turn, and can write tests and answer questions.
    uses_model: bool = False
    # Whether it runs the project's code, so that its workspace needs `setup:`.
    runs_code: bool = True
    # Whether it can follow a brief in plain words, and so draft a set-up.
    drafts: bool = True
    # Whether it reviews each change before it is kept, where `review` is not set.
    reviews_by_default: bool = False

    def __init__(self, agent: Agent) -> None:
        self.agent = agent

    @property
    def label(self) -> str:
        return f"{self.agent.provider}/{self.agent.model}" if self.agent.model else self.agent.provider

    def check(self, *, cost_cap: bool) -> None:  # noqa: B027 - optional
        """Raise NotReady, with the fix, unless usable. Under a cost cap, costs must be known."""

    def knows_price(self) -> bool:
        """Whether each call's cost will be known. A run with no `cost` then gets the default cap."""
        return False

    @abstractmethod
    def propose(self, brief: str, workspace: Workspace) -> Proposal:
        """Edit files under `workspace.path` and say what was tried."""

    def ask(self, prompt: str, workspace: Workspace) -> str:
        """Answer in text, in a fresh context. Used for `score: judge` and in set-up."""
        raise NotReady(
            f"The {self.agent.provider} provider cannot answer questions.",
            "Choose a model-backed provider, such as claude or openai.",
        )
