"""From tokens to dollars. A cost that cannot be known is left unreported, never counted as zero."""

import re
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from typing import Any

from autoimprove.agent.provider import Provider, ProviderError, Workspace
from autoimprove.errors import NotReady
from autoimprove.spec.model import Agent

DEFAULT_CAP_USD = 25.0
PRICE_REMEDY = (
    "Add `price: IN, OUT` under ## Agent, in dollars per million tokens (`price: 0, 0` if it is free), "
    "or remove `cost`."
)
# What a write to the cache costs over plain input, at the vendors that report such writes.
_WRITE_SURCHARGE, _HOUR_WRITE_SURCHARGE = 0.25, 1.0
_ON_BEDROCK = re.compile(r"(?:[a-z-]+\.)?anthropic\.claude-")
# Models that only their makers serve. Any other may be running on the user's own machine.
_HOSTED_ONLY = re.compile(r"(?:claude|gemini|grok|chatgpt|codex)-|gpt-\d|o\d")
# Newer than the price list. Claude Code charges each what it charges the model named beside it.
SAME_PRICE = {"claude-opus-5-6": "claude-opus-5-5", "claude-sonnet-5-6": "claude-sonnet-5-5"}


@dataclass(frozen=True)
class Tokens:
    """`input` includes what was read from or written to the cache, and `output` includes reasoning."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    # The part of `cache_write` that is kept for an hour.
    cache_write_1h: int = 0

    def __add__(self, other: "Tokens") -> "Tokens":
        return Tokens(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))

    def __sub__(self, other: "Tokens") -> "Tokens":
        return Tokens(*(max(0, a - b) for a, b in zip(astuple(self), astuple(other), strict=True)))

    def __bool__(self) -> bool:
        return bool(self.input or self.output)


def list_price(model: str | None, tokens: Tokens, url: str | None = None) -> float | None:
    """What the bundled price list says of a model at that address. `model` may be written `vendor/model`."""
    if not model:
        return None
    from genai_prices import Usage, calc_price

    usage = Usage(
        input_tokens=max(tokens.input, tokens.cache_read + tokens.cache_write),
        output_tokens=tokens.output,
        cache_read_tokens=tokens.cache_read,
        cache_write_tokens=tokens.cache_write,
        cache_write_1h_tokens=min(tokens.cache_write_1h, tokens.cache_write),
    )
    bare = model.rpartition("/")[2]
    entries: list[tuple[str, dict[str, Any]]] = [(model, {"provider_api_url": url})] if url else []
    if _ON_BEDROCK.match(bare):
        entries.append((bare, {"provider_id": "aws"}))
    if _HOSTED_ONLY.match(bare):
        entries += [(name, {}) for name in (bare, SAME_PRICE.get(bare)) if name]
    for name, where in entries:
        try:
            return float(calc_price(usage, name, **where).total_price)
        except LookupError:
            continue
    return None


def stated_price(price: Sequence[float], tokens: Tokens) -> float:
    """By the user's `price`. Without its third figure, input that is read from the cache costs the same."""
    per_input, per_output, *rest = price
    per_cached = rest[0] if rest else per_input
    surcharge = (
        _WRITE_SURCHARGE * (tokens.cache_write - tokens.cache_write_1h)
        + _HOUR_WRITE_SURCHARGE * tokens.cache_write_1h
    )
    fresh = max(tokens.input - tokens.cache_read, 0) + surcharge
    return (fresh * per_input + tokens.cache_read * per_cached + tokens.output * per_output) / 1e6


def is_listed(model: str | None, url: str | None = None) -> bool:
    # An entry with no prices in it says nothing about what the model costs.
    return bool(list_price(model, Tokens(1000, 1000), url))


def has_price(agent: Agent, model: str | None) -> bool:
    return agent.price is not None or is_listed(model, agent.base_url)


def require_price(agent: Agent, model: str | None) -> None:
    if not has_price(agent, model):
        raise NotReady(_unpriced(model), PRICE_REMEDY)


def default_cap(providers: Sequence[Provider]) -> float | None:
    """The cap of a run that has no `cost`. There is none unless it could see all that the run spends."""
    return DEFAULT_CAP_USD if providers and all(each.knows_price() for each in providers) else None


def _unpriced(model: str | None) -> str:
    return f"The run has a cost cap, but the price of {model or 'the model'} is not known."


class Meter:
    """Counts one proposal's tokens, and reports their cost to the workspace at once."""

    def __init__(self, agent: Agent, workspace: Workspace) -> None:
        self.tokens = Tokens()
        self.dollars = 0.0
        self._agent = agent
        self._workspace = workspace
        self._blind: ProviderError | None = None

    def add(self, model: str | None, tokens: Tokens, reported: float | None = None) -> None:
        """The user's `price` comes first, then the cost that the service reported, then the list."""
        self.tokens += tokens
        if self._agent.price is not None:
            cost: float | None = stated_price(self._agent.price, tokens)
        else:
            cost = reported or list_price(model, tokens, self._agent.base_url) or None
        if cost is not None:
            self.spend(cost)
        elif tokens:
            self._blind = ProviderError(_unpriced(model), PRICE_REMEDY)

    def add_uncounted(self) -> None:
        """Note a reply that came with no token counts."""
        if self._agent.price is not None and not any(self._agent.price):
            self.spend(0.0)
        else:
            self._blind = ProviderError(
                "The run has a cost cap, but the server does not report token usage.",
                "Write `price: 0, 0` under ## Agent, and limit the run with `rounds` or `budget`.",
            )

    def spend(self, dollars: float) -> None:
        self.dollars += dollars
        self._workspace.spend(dollars)

    @property
    def must_stop(self) -> bool:
        """Whether the cap rules out another call."""
        left = self._workspace.dollars_left()
        return left is not None and (left <= 0 or self._blind is not None)

    @property
    def fault(self) -> ProviderError | None:
        """Set once money has gone that the cap cannot see. Going on would make the cap a fiction."""
        return self._blind if self._workspace.dollars_left() is not None else None
