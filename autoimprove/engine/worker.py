"""One agent's turns: proposing in its own workspace, with one chance to repair."""

from dataclasses import replace

from autoimprove.agent.brief import repair_brief
from autoimprove.agent.candidate import Candidate, peek, snapshot
from autoimprove.agent.joining import candidate_from
from autoimprove.agent.provider import Proposal, Provider, ProviderError
from autoimprove.agent.replies import checked_proposal
from autoimprove.agent.tool_socket import serving
from autoimprove.agent.workspace import AgentWorkspace, Assignment, agent_checkout
from autoimprove.engine.pending import PendingExperiment
from autoimprove.engine.retry import retry
from autoimprove.engine.run import Repair, Run
from autoimprove.engine.toolbox import EngineTools
from autoimprove.errors import AutoimproveError, Cancelled
from autoimprove.execute.checkout import Checkout, SetupFailed
from autoimprove.journal.verdict import Verdict


class Worker:
    def __init__(self, run: Run, number: int, *, runs_code: bool) -> None:
        self._run = run
        config = run.state.setup_for(run.spec).config
        self._checkout = agent_checkout(run.project, config, f"a{number:03}", runs_code=runs_code)

    def propose(
        self, pending: PendingExperiment, provider: Provider
    ) -> tuple[Candidate, Proposal, Repair | None]:
        """The arguments for `Run.tell`."""
        run, parent = self._run, pending.task.parent
        run.reread_instructions()
        brief = run.brief(pending)
        proposal = self._call(pending, provider, brief, parent, "proposing")
        candidate = snapshot(self._checkout, parent, run.briefs.scope)

        def repair(verdict: Verdict) -> tuple[Candidate, Proposal] | None:
            if not candidate.tree or run.budget.dollars_left() == 0:
                return None
            try:
                failed = run.project.repo.commit(candidate.tree, parent, pending.title)
                second = self._call(
                    pending, provider, repair_brief(brief, pending.title, verdict), failed, "repairing"
                )
            except ProviderError:
                return None  # The failure stands, and the next proposal meets the provider's fault.
            repaired = snapshot(self._checkout, failed, run.briefs.scope)
            if second.error or not repaired.tree:
                return None
            whole = replace(candidate_from(run.project, parent, repaired.tree), rejection=repaired.rejection)
            return whole, _joined(proposal, second)

        return candidate, proposal, repair if provider.uses_model else None

    def _call(
        self, pending: PendingExperiment, provider: Provider, brief: str, start: str, phase: str
    ) -> Proposal:
        run = self._run

        def attempt() -> Proposal:
            load(run, self._checkout, start)
            assignment = replace(
                assignment_for(run, pending),
                may_edit=lambda path: run.briefs.scope.refusal(path) is None,
                files=run.briefs.files(start),
                context=run.briefs.scope.context,
                history=tuple(run.state.current),
                history_folder=run.briefs.history.folder,
            )
            tools = EngineTools(run, pending, lambda: peek(self._checkout, start, run.briefs.scope))
            run.report(pending, phase)
            with serving(tools) as socket, tools.open(assignment.timeout_s), pending.seconds.step("agent"):
                workspace = AgentWorkspace(
                    self._checkout, replace(assignment, toolbox=tools, tool_socket=socket)
                )
                try:
                    return checked_proposal(provider.propose(brief, workspace))
                except ProviderError:
                    raise
                except Exception as error:
                    return Proposal(error=f"the agent crashed: {type(error).__name__}: {error}")

        return retry(run, pending, provider.label, attempt)


def load(run: Run, checkout: Checkout, commit: str) -> None:
    if run.cancel.is_set():
        raise Cancelled
    try:
        checkout.load(commit, run.cancel)
    except SetupFailed as error:
        message = f"`setup` {error.completed.failure} in the agent's workspace:\n{error.completed.tail()}"
        raise AutoimproveError(message, "Mend it, then run the same command again.") from None


def assignment_for(run: Run, pending: PendingExperiment) -> Assignment:
    """One that shows nothing of the project or of the run so far."""
    return Assignment(
        timeout_s=run.spec.agent.timeout_s,
        experiment=pending.id,
        goal=run.state.goal,
        on_spend=lambda cost_usd: run.spend(cost_usd, pending),
        dollars_left=run.budget.dollars_left,
        cancel=run.cancel,
    )


def _joined(first: Proposal, repair: Proposal) -> Proposal:
    def total(one: int | None, other: int | None) -> int | None:
        return None if one is None and other is None else (one or 0) + (other or 0)

    return replace(
        first,
        reasoning=f"{first.reasoning}\n\nRepaired: {repair.reasoning or repair.title}".strip(),
        notes=f"{first.notes}\n{repair.notes}".strip(),
        follow_up=repair.follow_up or first.follow_up,
        tokens_in=total(first.tokens_in, repair.tokens_in),
        tokens_out=total(first.tokens_out, repair.tokens_out),
    )
