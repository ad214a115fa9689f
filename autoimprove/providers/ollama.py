"""Ollama cuts a prompt down to its context window, 4,096 tokens on most machines, and does not say so."""

import json
from typing import TYPE_CHECKING, Any

from autoimprove.agent.provider import ProviderError
from autoimprove.providers.endpoints import without_version

if TYPE_CHECKING:
    from openai import AsyncOpenAI

# About that of prose. Code has fewer, so the estimate errs towards letting a request pass.
_CHARACTERS_PER_TOKEN = 4.5
_REMEDY = "Raise the context length in its settings, or restart it: OLLAMA_CONTEXT_LENGTH=64000 ollama serve"


async def overflow(
    client: "AsyncOpenAI", model: str, reply: dict[str, Any], messages: list[Any], tools: list[Any]
) -> str | None:
    """What to say if the server is Ollama and dropped part of the request. Raises if even the first did not fit."""
    if reply.get("system_fingerprint") != "fp_ollama" or not (window := await _window(client, model)):
        return None
    counted = (reply.get("usage") or {}).get("prompt_tokens", 0)
    sent = "".join(str(each.get(key, "")) for each in messages for key in ("content", "tool_calls"))
    estimate = len(" ".join(sent.split()) + json.dumps(tools)) / _CHARACTERS_PER_TOKEN
    if estimate <= window and counted < window - 1:
        return None
    message = f"Ollama gives {model} a context of {window:,} tokens, and cut the prompt to fit."
    if any(each["role"] == "assistant" for each in messages):
        return f"{message} {_REMEDY}"
    raise ProviderError(message, _REMEDY)


async def _window(client: "AsyncOpenAI", model: str) -> int | None:
    import openai

    try:
        listing: Any = await client.get(f"{without_version(str(client.base_url))}/api/ps", cast_to=object)
        windows = {each["name"].lower(): each["context_length"] for each in listing["models"]}
    except (openai.APIError, LookupError, TypeError):
        return None  # An older version, or a proxy that passes on /v1 alone.
    return windows.get(model.lower()) or windows.get(f"{model.lower()}:latest")
