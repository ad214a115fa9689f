"""The Workspace that a provider is handed."""

import math
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from autoimprove.agent import tool_socket
from autoimprove.agent.provider import Workspace
from autoimprove.agent.tools import Toolbox
from autoimprove.errors import Cancelled
from autoimprove.execute.access import ANY_MODEL, Login
from autoimprove.execute.completed import Completed, OnLine
from autoimprove.execute.isolated import IsolatedCheckout
from autoimprove.journal.experiment import Experiment
from autoimprove.spec.goal import Goal
from autoimprove.system import clock
from autoimprove.system.checkout_config import CheckoutConfig
from autoimprove.system.files import remove
from autoimprove.system.project import Project


@dataclass(frozen=True)
class Assignment:
    """What a provider may see, change and spend. The defaults suit a question asked outside any run."""

    timeout_s: float
    may_edit: Callable[[str], bool] = lambda path: False
    files: Sequence[str] = ()
    context: Sequence[str] = ()
    experiment: int = 0
    goal: Goal = "higher"
    history: Sequence[Experiment] = ()
    on_spend: Callable[[float], None] = lambda cost_usd: None
    dollars_left: Callable[[], float | None] = lambda: None
    cancel: threading.Event = field(default_factory=threading.Event)
    history_folder: Path | None = None
    toolbox: Toolbox | None = None
    # Where programs in the workspace reach that toolbox.
    tool_socket: str = ""
    task: Literal["propose", "setup"] = "propose"


class AgentWorkspace(Workspace):
    def __init__(self, checkout: IsolatedCheckout, assignment: Assignment) -> None:
        self.path, self.scratch = checkout.path, checkout.scratch
        self.experiment, self.goal, self.history = assignment.experiment, assignment.goal, assignment.history
        self.files, self.context = assignment.files, assignment.context
        self.history_folder, self.tool_socket = assignment.history_folder, assignment.tool_socket
        self.tools = assignment.toolbox.names if assignment.toolbox else ()
        self.task = assignment.task
        self._checkout = checkout
        self._assignment = assignment
        self._deadline = clock.now() + assignment.timeout_s
        remove(self.scratch)
        self.scratch.mkdir()
        checkout.touch()

    def may_edit(self, path: str) -> bool:
        return self._assignment.may_edit(path)

    def run(
        self,
        argv: Sequence[str],
        *,
        stdin: str = "",
        env: Mapping[str, str] | None = None,
        on_line: OnLine | None = None,
        login: Login = ANY_MODEL,
    ) -> Completed:
        return self._checkout.run(
            argv,
            role="agent",
            timeout_s=self.seconds_left(),
            env=self._environment(env),
            stdin=stdin,
            cancel=self._assignment.cancel,
            on_line=on_line,
            login=self._reaching_tools(login),
        )

    def converse(
        self,
        argv: Sequence[str],
        channel: tuple[int, int],
        end: threading.Event,
        env: Mapping[str, str],
        login: Login = ANY_MODEL,
    ) -> Completed:
        """Run a program with `channel` as its stdin and stdout, until it exits. Raises Cancelled once `end` is set."""
        return self._checkout.run(
            argv,
            role="agent",
            timeout_s=math.inf,
            env=self._environment(env),
            cancel=end,
            channel=channel,
            login=self._reaching_tools(login),
        )

    def call_tool(self, name: str, argument: str = "") -> tuple[str, bool]:
        if not (toolbox := self._assignment.toolbox):
            return super().call_tool(name, argument)
        reply = toolbox.call(name, argument)
        return reply.text, reply.ok

    def _reaching_tools(self, login: Login) -> Login:
        return replace(login, read=(*login.read, Path(self.tool_socket))) if self.tool_socket else login

    def _environment(self, added: Mapping[str, str] | None) -> dict[str, str]:
        own = {"AUTOIMPROVE_HISTORY": str(self.history_folder or ""), tool_socket.VARIABLE: self.tool_socket}
        return {name: value for name, value in own.items() if value} | dict(added or {})

    def spend(self, cost_usd: float) -> None:
        # A negative or infinite figure would lift or break the cap.
        if math.isfinite(cost_usd) and cost_usd >= 0:
            self._assignment.on_spend(cost_usd)

    def dollars_left(self) -> float | None:
        return self._assignment.dollars_left()

    def seconds_left(self) -> float:
        if self._assignment.cancel.is_set():
            raise Cancelled
        return max(0.0, self._deadline - clock.now())


def agent_checkout(
    project: Project, config: CheckoutConfig, name: str, *, runs_code: bool
) -> IsolatedCheckout:
    """A private copy, whatever kind of checkout candidates are measured in."""
    return IsolatedCheckout(
        project, config if runs_code else replace(config, setup=None, by_products=()), name
    )
