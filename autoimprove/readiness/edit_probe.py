"""Readiness: proving that an agent CLI can edit the scope inside our sandbox, before a night is paid for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from autoimprove.agent.provider import Proposal, Provider, ProviderError, Workspace
from autoimprove.agent.workspace import AgentWorkspace, Assignment, agent_checkout
from autoimprove.dialog import Reporter
from autoimprove.errors import NotReady
from autoimprove.execute import sandbox_advice
from autoimprove.execute.executors import executor_for
from autoimprove.execute.isolated import IsolatedCheckout
from autoimprove.readiness.waiting import if_slow
from autoimprove.system import confirmations
from autoimprove.system.checkout_config import CheckoutConfig
from autoimprove.system.checkout_removal import temporary_name
from autoimprove.system.project import Project
from autoimprove.system.resources import render
from autoimprove.text import dollars, one_line, some

BEFORE, AFTER = "autoimprove: before", "autoimprove: after"
_TIMEOUT_S = 180
# The probe's copy of a longer file is emptied, so that reading it costs little.
_LONGEST_FILE = 4000
_OTHER_PROVIDER = "Choose another provider for this scope: `anthropic` and `openai` can edit any file in it."


@runtime_checkable
class ProbedAgent(Protocol):
    """A provider whose edits another program carries out, and may deny."""

    version: str

    @property
    def label(self) -> str: ...

    def protects(self, path: str) -> bool: ...

    def probe(self, prompt: str, workspace: Workspace) -> Proposal: ...


@dataclass(frozen=True)
class EditProbe:
    project: Project
    reporter: Reporter
    run_id: str
    config: CheckoutConfig
    commit: str
    # The files in scope at that commit, relative to the project folder.
    files: Sequence[str]
    on_spend: Callable[[float], None]
    dollars_left: Callable[[], float | None]

    def require(self, providers: Sequence[Provider]) -> None:
        """Raise NotReady unless each agent CLI can edit. A proof holds until the run, CLI or sandbox changes."""
        proofs = confirmations.recall(self.project, "edit-probes") or {}
        tool = executor_for(self.config.sandbox).name
        for agent in providers:
            if not isinstance(agent, ProbedAgent):
                continue
            protected = [path for path in self.files if agent.protects(path)]
            # A scope of protected files alone is tried all the same, since the CLI has the last word.
            candidates = [path for path in self.files if not agent.protects(path)] or protected
            proof = [self.run_id, agent.version, agent.agent.base_url, tool, candidates is protected]
            if proofs.get(agent.label) != proof and self._prove(agent, candidates):
                proofs[agent.label] = proof
                confirmations.remember(self.project, "edit-probes", proofs)
            if protected and candidates is not protected:
                self.reporter.warn(
                    f"{agent.label} will not edit {some(protected)} unattended. {_OTHER_PROVIDER}"
                )

    def _prove(self, agent: ProbedAgent, candidates: Sequence[str]) -> bool:
        """False if the answer is not known."""
        if self.dollars_left() == 0:
            return False
        checkout = agent_checkout(self.project, self.config, temporary_name(), runs_code=False)
        try:
            checkout.load(self.commit)
            plain = (path for path in candidates if _is_plain_file(checkout, path))
            path = min(plain, key=lambda each: (checkout.path / each).stat().st_size, default=None)
            return path is not None and self._try_edit(agent, checkout, path)
        except ProviderError as error:
            if error.kind == "fatal":
                raise self._not_ready(agent, error.message, error.remedy) from error
            self.reporter.warn(f"It could not be checked that the agent can edit. {error.message}")
            return False
        finally:
            checkout.delete()

    def _try_edit(self, agent: ProbedAgent, checkout: IsolatedCheckout, path: str) -> bool:
        file = checkout.path / path
        old = file.read_bytes() if file.stat().st_size <= _LONGEST_FILE else b""
        marked = f"{BEFORE}\n{old.decode(errors='ignore')}".replace("\0", "").encode()
        file.write_bytes(marked)
        spent: list[float] = []

        def spend(cost_usd: float) -> None:
            spent.append(cost_usd)
            self.on_spend(cost_usd)

        assignment = Assignment(
            _TIMEOUT_S, path.__eq__, [path], on_spend=spend, dollars_left=self.dollars_left
        )
        prompt = render("agent/probe.md", path=path, before=BEFORE, after=AFTER)
        with if_slow(self.reporter, f"Checking that {agent.label} can edit"):
            reply = agent.probe(prompt, AgentWorkspace(checkout, assignment))
        if not file.exists() or file.read_bytes() != marked:
            cost = f", for {dollars(sum(spent))}" if sum(spent) else ""
            self.reporter.step("Edit", True, f"{agent.label} edited a copy of {path}{cost}")
            return True
        if self.dollars_left() == 0:
            return False
        why = reply.error or f'it changed nothing, and said "{one_line(reply.reasoning or reply.title, 300)}"'
        raise self._not_ready(
            agent, f"{agent.label} could not edit {path}: {why}", _remedy(agent, path, reply)
        )

    def _not_ready(self, agent: ProbedAgent, message: str, remedy: str) -> NotReady:
        self.reporter.step("Edit", False, agent.label)
        return NotReady(message, remedy)


def _is_plain_file(checkout: IsolatedCheckout, path: str) -> bool:
    """Writing through a symbolic link could reach the user's own files."""
    file = checkout.path.resolve() / path
    return file.is_file() and file.resolve() == file


def _remedy(agent: ProbedAgent, path: str, reply: Proposal) -> str:
    if agent.protects(path):
        return _OTHER_PROVIDER
    if sandbox_advice.START_FAILURE.search(f"{reply.error}\n{reply.output}"):
        return "Its own sandbox cannot start here. Turn that off in its settings, or set `sandbox: off` under ## Check."
    return f"Check that its own settings allow edits, and run this again. {_OTHER_PROVIDER}"
