"""A Workspace with no engine behind it: a folder, a cost cap and a clock."""

import threading
import time

from autoimprove.agent.provider import Workspace
from autoimprove.agent.workspace import AgentWorkspace, Assignment, agent_checkout
from autoimprove.errors import Cancelled
from autoimprove.execute import process
from autoimprove.system.checkout_config import CheckoutConfig
from autoimprove.system.project import Project

ACCOUNT = "Title: Lower x\nReasoning: Less is better.\nSupersedes: 3"


def sandboxed_workspace(repo, seconds=300, **assignment):
    """The engine's own kind, with a.py in scope."""
    commit = repo.commit({"a.py": "x = 5\n"})
    checkout = agent_checkout(Project(repo.path), CheckoutConfig(), "a001", runs_code=False)
    checkout.load(commit, threading.Event())
    return AgentWorkspace(checkout, Assignment(seconds, "a.py".__eq__, ["a.py"], **assignment))


class PlainWorkspace(Workspace):
    """`files` and everything under src/ are in scope. Programs are started through `wrapper`."""

    def __init__(self, repo, *, cap=None, seconds=400, commit=True):
        repo.write({"a.py": "x = 5\n", "bench.py": "from a import x\nprint('SCORE:', x)\n"})
        if commit:
            repo.commit()
        self.path = repo.path
        self.scratch = repo.path.parent / "scratch"
        self.scratch.mkdir()
        self.experiment, self.goal, self.history = 1, "lower", ()
        self.files, self.context = ["a.py"], []
        self.wrapper = []
        self.cap = cap
        self.spent = []
        self.cancel = threading.Event()
        self.deadline = time.monotonic() + seconds

    def may_edit(self, path):
        return path in self.files or path.startswith("src/")

    def run(self, argv, login=None, **options):
        return process.run(
            [*self.wrapper, *argv],
            cwd=self.path,
            timeout_s=self.seconds_left(),
            cancel=self.cancel,
            **options,
        )

    def spend(self, cost_usd):
        self.spent.append(cost_usd)

    def dollars_left(self):
        return None if self.cap is None else max(0, self.cap - sum(self.spent))

    def seconds_left(self):
        if self.cancel.is_set():
            raise Cancelled
        return max(0, self.deadline - time.monotonic())
