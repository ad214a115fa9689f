"""Putting a question to a model that is not the proposer. Its outages are its own."""

from dataclasses import dataclass, replace

from autoimprove.agent.provider import NoAnswer, Provider, ProviderError
from autoimprove.agent.workspace import AgentWorkspace, agent_checkout
from autoimprove.engine.retry import retry
from autoimprove.engine.run import Parts, Run
from autoimprove.engine.worker import assignment_for, load
from autoimprove.errors import Cancelled, UsageError
from autoimprove.measure.job import Context
from autoimprove.objectives.choose import objective_for
from autoimprove.providers.registry import load_judge
from autoimprove.spec.model import Spec

# A failure that gives no cause, such as a command's exit status, is worth this many tries.
_FATAL_TRIES = 4
# One question that is blocked or too long costs one experiment. This many in a row end the run.
_MOST_UNANSWERED = 5


class Judge:
    def __init__(self, provider: Provider, role: str) -> None:
        self._provider = provider
        self._role = role
        self._unanswered = 0

    def __call__(self, run: Run, prompt: str, context: Context) -> str | None:
        """None once the cost cap is reached. If the judge fails for good, the run ends with no verdict."""
        repo, label = run.project.repo, f"the {self._role}, {self._provider.label}"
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
            with pending.seconds.step("agent"):
                answer = retry(run, pending, label, attempt, fatal_tries=_FATAL_TRIES)
        except ProviderError as error:
            self._unanswered += 1
            if isinstance(error, NoAnswer) and self._unanswered < _MOST_UNANSWERED:
                context.notice(f"No answer from {label}: {error.message}")
                return ""
            run.end("provider_failed", f"{label}: {error}")
            raise Cancelled from None
        self._unanswered = 0
        return answer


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

        objective = objective_for(spec.check)
        review = spec.agent.review or ("on" if proposer and proposer.reviews_by_default else "off")
        reviews = review != "off" and not objective.iterates
        return cls(
            find("judge", spec.agent.judge) if objective.asks_judge else None,
            find("review", None if review == "on" else review) if reviews else None,
        )

    @property
    def label(self) -> str:
        roles = (("judged", self.judge), ("reviewed", self.reviewer))
        return "".join(f"; {verb} by {provider.label}" for verb, provider in roles if provider)

    def added_to(self, parts: Parts) -> Parts:
        return replace(
            parts,
            judge=Judge(self.judge, "judge") if self.judge else None,
            reviewer=Judge(self.reviewer, "reviewer") if self.reviewer else None,
        )
