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
from autoimprove.execute.executor import Command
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
        cancel = self._assignment.cancel
        command = Command(argv, self.path, self.seconds_left(), env or {}, stdin, cancel, on_line)
        return self._execute(command, login)

    def converse(
        self,
        argv: Sequence[str],
        channel: tuple[int, int],
        end: threading.Event,
        env: Mapping[str, str],
        login: Login = ANY_MODEL,
    ) -> Completed:
        """Run a program with `channel` as its stdin and stdout, until it exits. Raises Cancelled once `end` is set."""
        return self._execute(Command(argv, self.path, math.inf, env, cancel=end, channel=channel), login)

    def call_tool(self, name: str, argument: str = "") -> tuple[str, bool]:
        if not (toolbox := self._assignment.toolbox):
            return super().call_tool(name, argument)
        reply = toolbox.call(name, argument)
        return reply.text, reply.ok

    def _execute(self, command: Command, login: Login) -> Completed:
        """As an agent, with the history and the tools in its reach."""
        own = {"AUTOIMPROVE_HISTORY": str(self.history_folder or ""), tool_socket.VARIABLE: self.tool_socket}
        env = {name: value for name, value in own.items() if value} | dict(command.env)
        if self.tool_socket:
            login = replace(login, read=(*login.read, Path(self.tool_socket)))
        return self._checkout.execute(replace(command, role="agent", env=env, login=login))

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
