"""From the Agent section of improve.md to providers that are ready to work."""

import re
from dataclasses import replace
from difflib import get_close_matches
from functools import cache
from importlib.metadata import EntryPoint, entry_points

from autoimprove.agent.provider import Provider
from autoimprove.errors import NotReady, UsageError
from autoimprove.providers.money import is_listed
from autoimprove.spec.model import Agent

GROUP = "autoimprove.providers"
ANY = "any"
# What `any` tries, in order.
AGENTS = ("claude", "codex", "gemini", "opencode", "anthropic", "openai")
_MODELLESS = ("tune", "command")
# Under `any`, a model's name says who can serve it.
_SERVED_BY = {
    r"claude-|(?:opus|sonnet|haiku|fable)\b": ("claude", "anthropic"),
    r"gpt-|o\d|codex": ("codex", "openai"),
    r"gemini-": ("gemini",),
    r".+/": ("opencode",),
}


def load_providers(agent: Agent, *, cost_cap: bool) -> list[Provider]:
    """One checked provider for each provider and model that `agent` lists."""
    pairs = _pairs(agent)
    names = {name for name, _ in pairs}
    # Among several providers, an address is meant for the SDK. The others' keys must not be sent to it.
    addressed = names if len(names) == 1 else {next((n for n in ("openai", "anthropic") if n in names), None)}
    if agent.base_url and not names & addressed:
        raise UsageError(
            "`base-url` cannot serve several agent CLIs at once.", "Set it in each CLI's own settings."
        )
    alone = len(set(pairs)) == 1
    return [
        _ready(_narrowed(agent, name, model, url=name in addressed, price=alone), cost_cap)
        for name, model in pairs
    ]


def check_names(agent: Agent) -> None:
    """Raise UsageError unless every provider that `agent` lists is installed. None is loaded."""
    for name, _ in _pairs(agent):
        if name != ANY and name not in _installed():
            raise _unknown(name)


def names_in(agent: Agent) -> set[str]:
    """Every provider that a run may call: to propose, to judge or to review."""
    pairs = _pairs(agent)
    others = (agent.judge, None if agent.review in ("on", "off") else agent.review)
    return {name for name, _ in (*pairs, *(_judge_pair(each, *pairs[0]) for each in others))}


def load_judge(agent: Agent, *, cost_cap: bool, key: str = "judge") -> Provider:
    """The checked provider that `judge` names, by default the agent's own."""
    own_name, own_model = _pairs(agent)[0]
    name, model = _judge_pair(agent.judge, own_name, own_model)
    # Unless the agent itself is using it, `base-url` can only be there for the judge.
    url = name == own_name or own_name in _MODELLESS or (own_name, name) == (ANY, "openai")
    price = (name, model) == (own_name, own_model) or own_name in _MODELLESS
    chosen = _narrowed(agent, name, model, url=url, price=price)
    judge = _ready(
        chosen if name in ("command", "acp") or own_name == ANY else replace(chosen, command=None), cost_cap
    )
    if type(judge).ask is Provider.ask:
        raise NotReady(
            f"`{'score: judge' if key == 'judge' else key}` needs a model, "
            f"and the {judge.agent.provider} provider has none.",
            f"Name one under ## Agent, such as `{key}: claude` or `{key}: openai gpt-6-luna`.",
        )
    return judge


def _narrowed(agent: Agent, name: str, model: str | None, *, url: bool, price: bool) -> Agent:
    """Where `price` may be meant for another model, it only fills a gap in the price list."""
    if agent.price and not price and (name == "claude" or not model or is_listed(model)):
        agent = replace(agent, price=None)
    return replace(agent, provider=name, model=model, base_url=agent.base_url if url else None)


@cache
def _installed() -> dict[str, EntryPoint]:
    return {entry.name: entry for entry in entry_points(group=GROUP)}


def _items(text: str | None) -> list[str]:
    return [item.strip() for item in (text or "").split(",") if item.strip()]


def _pairs(agent: Agent) -> list[tuple[str, str | None]]:
    named = [_split(item) for item in _items(agent.provider) or [ANY]]
    models = _items(agent.model)
    unpaired = [name for name, model in named if model is None]
    if not models:
        return named
    if not unpaired:
        # `--model` over `provider: claude/opus`: the more specific setting wins.
        if len(named) > 1:
            raise UsageError("`provider` already names every model.", "Remove `model`.")
        return [(named[0][0], model) for model in models]
    if len(named) == 1:
        return [(unpaired[0], model) for model in models]
    if len(models) != len(unpaired):
        raise UsageError(
            f"`provider` lists {len(unpaired)} and `model` lists {len(models)}, so they cannot be paired.",
            "Give one model for each provider, or write them together: `provider: claude/opus, codex`.",
        )
    remaining = iter(models)
    return [(name, model or next(remaining)) for name, model in named]


def _split(item: str) -> tuple[str, str | None]:
    """Only the first separator counts: model names hold slashes too."""
    name, *model = re.split(r"\s*[/,]\s*|\s+", item.strip(), maxsplit=1)
    return name.lower(), (model[0] or None) if model else None


def _judge_pair(text: str | None, own_name: str, own_model: str | None) -> tuple[str, str | None]:
    if not text or not text.strip():
        return own_name, own_model
    name, model = _split(text)
    if name == ANY or name in _installed():
        return name, model or (own_model if name == own_name else None)
    if re.search(r"[\s,]", text.strip()):
        raise _unknown(name)
    # Just a model. A provider that takes none, such as tune, leaves the choice to the model's name.
    return (ANY if own_name in _MODELLESS else own_name), text.strip()


def _ready(agent: Agent, cost_cap: bool) -> Provider:
    if agent.provider == ANY:
        return _first_usable(agent, cost_cap)
    provider = _load(agent.provider)(agent)
    provider.check(cost_cap=cost_cap)
    return provider


def _load(name: str) -> type[Provider]:
    entry = _installed().get(name)
    if entry is None:
        raise _unknown(name)
    try:
        loaded = entry.load()
    except Exception as error:
        raise NotReady(
            f"The {name} provider could not be loaded: {error}",
            f"Reinstall the package behind {entry.value}.",
        ) from error
    if not (isinstance(loaded, type) and issubclass(loaded, Provider)):
        raise NotReady(
            f"The {name} provider ({entry.value}) is not a Provider class.",
            "Make it a subclass of autoimprove.Provider.",
        )
    return loaded


def _unknown(name: str) -> UsageError:
    names = [*sorted(_installed()), ANY]
    nearest = get_close_matches(name, names, n=1, cutoff=0.5)
    guess = f"Did you mean `{nearest[0]}`? " if nearest else ""
    return UsageError(f"There is no provider called `{name}`.", f"{guess}The choices: {', '.join(names)}.")


def _candidates(agent: Agent) -> tuple[str, ...]:
    """Settings that only one provider reads say which one was meant."""
    if agent.command:
        return ("command",)
    if agent.base_url:
        return ("openai",)
    for pattern, names in _SERVED_BY.items():
        if re.match(pattern, agent.model or ""):
            return names
    return AGENTS


def _first_usable(agent: Agent, cost_cap: bool) -> Provider:
    obstacles = []
    for name in _candidates(agent):
        try:
            return _ready(replace(agent, provider=name), cost_cap)
        except NotReady as problem:
            obstacles.append(f"  {name}: {problem.message} {problem.remedy}".rstrip())
    others = [
        "Or set one of these under ## Agent in improve.md:",
        "  provider: openai, with `base-url` and `model`, for a local model such as one in Ollama",
        "  provider: command, with `command`, for any program that edits files",
        "  provider: tune, which needs no model and searches values marked like `# tune: 1..64`",
    ]
    raise NotReady("No agent is ready to use.", "\n".join(["Fix any one of these:", *obstacles, *others]))
