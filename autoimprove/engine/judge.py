"""Putting a question to a model that is not the proposer. Its outages are its own."""

from dataclasses import dataclass, replace

from autoimprove.agent.provider import Provider, ProviderError
from autoimprove.agent.workspace import AgentWorkspace, agent_checkout
from autoimprove.engine.retry import retry
from autoimprove.engine.run import Run
from autoimprove.engine.worker import assignment_for, load
from autoimprove.errors import Cancelled, UsageError
from autoimprove.measure.job import Context
from autoimprove.providers.registry import load_judge
from autoimprove.spec.model import Spec

# A failure that gives no cause, such as a command's exit status, is worth this many tries.
_FATAL_TRIES = 4


class Judge:
    def __init__(self, run: Run, provider: Provider, role: str = "judge") -> None:
        self._role = role
        self._run = run
        self._provider = provider

    def ask(self, prompt: str, context: Context) -> str | None:
        """None once the cost cap is reached. If the judge fails for good, the run ends with no verdict."""
        run, repo, label = self._run, self._run.project.repo, f"the {self._role}, {self._provider.label}"
        if run.budget.dollars_left() == 0:
            return None
        pending = run.in_flight[context.experiment]
        config = replace(run.state.setup_for(run.spec).config, links=(), mirrors=())
        checkout = agent_checkout(run.project, config, f"j{pending.worker:03}", runs_code=False)

        def attempt() -> str:
            # An empty folder, so that the judge cannot tell from the files which version is the old one.
            load(run, checkout, repo.commit(repo("mktree"), None, "Empty"))
            context.phase(f"asking the {self._role}")
            try:
                answer = self._provider.ask(prompt, AgentWorkspace(checkout, assignment_for(run, pending)))
            except ProviderError:
                raise
            except Exception as error:
                raise ProviderError(f"It crashed: {type(error).__name__}: {error}") from error
            if not (isinstance(answer, str) and answer.strip()):
                raise ProviderError("It gave no answer.")
            return answer

        try:
            return retry(run, pending, label, attempt, fatal_tries=_FATAL_TRIES)
        except ProviderError as error:
            run.end("provider_failed", f"{label}: {error}")
            raise Cancelled from None


@dataclass(frozen=True)
class Readers:
    """The models that read candidates, where improve.md asks for them."""

    judge: Provider | None = None
    reviewer: Provider | None = None

    @classmethod
    def load(cls, spec: Spec, *, cost_cap: bool, proposer: Provider | None = None) -> "Readers":
        """`proposer` serves, in a fresh context, where no other model is named. Raises NotReady."""

        def find(key: str, named: str | None) -> Provider:
            if proposer and not named:
                if type(proposer).ask is Provider.ask:
                    raise UsageError(
                        f"{proposer.label} cannot answer questions.", f"Name a model under `{key}:`."
                    )
                return proposer
            return load_judge(replace(spec.agent, judge=named), cost_cap=cost_cap, key=key)

        review = spec.agent.review
        return cls(
            find("judge", spec.agent.judge) if spec.check.judged else None,
            find("review", None if review == "on" else review) if review else None,
        )

    @property
    def label(self) -> str:
        roles = (("judged", self.judge), ("reviewed", self.reviewer))
        return "".join(f"; {verb} by {provider.label}" for verb, provider in roles if provider)

    def serve(self, run: Run) -> None:
        if self.judge:
            run.ask_judge = Judge(run, self.judge).ask
        if self.reviewer:
            run.ask_reviewer = Judge(run, self.reviewer, "reviewer").ask
