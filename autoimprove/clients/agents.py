"""The models of a headless session: those that propose, and those that read what was proposed."""

from dataclasses import replace

from autoimprove.agent.provider import Provider
from autoimprove.engine.judge import Readers
from autoimprove.engine.run import Parts
from autoimprove.providers.money import default_cap
from autoimprove.providers.registry import load_providers
from autoimprove.search.choose import STRATEGIES
from autoimprove.spec.model import Spec
from autoimprove.text import dollars


class Agents:
    """`own` stands in for the provider that improve.md names. `shared_cap` says that a cap outside the run applies."""

    def __init__(self, own: Provider | None = None, *, shared_cap: bool = False) -> None:
        self.proposers: list[Provider] = []
        self._own = own
        self._shared_cap = shared_cap
        self._readers = Readers()
        self._default_cap: float | None = None

    def check(self, spec: Spec) -> str:
        """Load them, and return their names. Raises unless they are usable."""
        capped = spec.stop.cost_usd is not None or self._shared_cap
        if self._own:
            self._own.check(cost_cap=capped)
        self.proposers = [self._own] if self._own else load_providers(spec.agent, cost_cap=capped)
        readers = self._readers = Readers.load(spec, cost_cap=capped, proposer=self.proposers[0])
        everyone = [*self.proposers, *filter(None, (readers.judge, readers.reviewer))]
        self._default_cap = None if capped else default_cap(everyone)

        label = ", ".join(provider.label for provider in self.proposers)
        if spec.agent.provider == "any" and not self._own:
            label += " (the first usable agent)"
        label += readers.label
        if self._default_cap:
            label += f"; `cost` is capped at {dollars(self._default_cap)} by default"
        return label

    def with_defaults(self, spec: Spec) -> Spec:
        """With the settings that depend on who the agents are."""
        review = (spec.agent.review or "on") if self._readers.reviewer else None
        stop = replace(spec.stop, cost_usd=self._default_cap) if self._default_cap else spec.stop
        return replace(spec, agent=replace(spec.agent, review=review), stop=stop)

    def added_to(self, parts: Parts, spec: Spec) -> Parts:
        built_in = all(
            each.uses_model and type(each).__module__.startswith("autoimprove.") for each in self.proposers
        )
        return replace(
            self._readers.added_to(parts),
            strategy=STRATEGIES[spec.agent.search or ("branch" if built_in else "greedy")](),
            model_proposes=any(each.uses_model for each in self.proposers),
        )
