"""The part of a new improve.md that comes from the command line and the price list: the agent, and its cap."""

from autoimprove.agent.provider import Provider
from autoimprove.spec.model import Agent
from autoimprove.spec.parser import parse_spec
from autoimprove.spec.writer import with_field


def cap_for(provider: Provider | None) -> float | None:
    """None where the price is not known, since a cap would then stop the run at its first proposal."""
    from autoimprove.providers.money import default_cap

    return default_cap([provider]) if provider else None


def with_agent(text: str, agent: Agent, cap_usd: float | None) -> str:
    """improve.md with this agent in it, and this cap unless it has one."""
    for key, value in (("provider", agent.provider), ("model", agent.model), ("command", agent.command)):
        if value:
            text = with_field(text, key, value)
    if cap_usd and parse_spec(text, require_run=False).stop.cost_usd is None:
        text = with_field(text, "cost", f"${cap_usd:g}")
    return text
