"""`provider: anthropic`: the Messages API, through the official SDK."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from autoimprove.errors import NotReady
from autoimprove.providers.conversation import (
    CACHED_FOR_AN_HOUR,
    CONNECT_TIMEOUT_S,
    DECLINED,
    Conversation,
    Opening,
    ServiceFailure,
    ToolCall,
    ToolResult,
    Turn,
    no_answer,
    refusal,
    stream_failure,
)
from autoimprove.providers.endpoints import check_network_settings, check_url, key_from, without_version
from autoimprove.providers.money import Tokens
from autoimprove.providers.reset_times import reset_in_headers
from autoimprove.providers.tool_loop import ToolLoopProvider
from autoimprove.spec.model import Agent

if TYPE_CHECKING:
    from anthropic import APIStatusError, AsyncAnthropic
    from anthropic.types import Message

DEFAULT_MODEL = "claude-sonnet-5-5"
_ANTHROPIC_URL = "https://api.anthropic.com"
_FAILED_STOPS = {"refusal": DECLINED, "model_context_window_exceeded": "the model's context window is full"}
_MAX_TOKENS = 32_000
# The service sends pings while it thinks, so this much silence is a dead connection.
_SILENCE_S = 300.0
_CACHED = {"cache_control": {"type": "ephemeral"}}
_WRITTEN = ("text", "thinking", "partial_json")
_CHARACTERS_PER_TOKEN = 4
# With any of these, the user has chosen one of the SDK's other ways to log in.
_CHOSEN_LOGIN = ("ANTHROPIC_PROFILE", "ANTHROPIC_CONFIG_DIR", "ANTHROPIC_FEDERATION_RULE_ID")
_PROFILES = ".config/anthropic"


class AnthropicProvider(ToolLoopProvider):
    login = "Set ANTHROPIC_API_KEY to a valid key."

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent)
        self._named_url = agent.base_url or os.environ.get("ANTHROPIC_BASE_URL")
        self.url = self._named_url or _ANTHROPIC_URL
        self.model = agent.model or DEFAULT_MODEL

    def check_account(self) -> None:
        check_url(self.agent.base_url)
        if not (self._credentials() or self._has_other_login()):
            raise NotReady("ANTHROPIC_API_KEY is not set.", "Export it in the shell that runs autoimprove.")

    def converse(self, opening: Opening) -> Conversation:
        return _Messages(self, opening)

    def connect(self) -> "AsyncAnthropic":
        import anthropic

        try:
            return anthropic.AsyncAnthropic(
                **self._credentials(),
                # Where none is named, a profile may have its own.
                base_url=without_version(self._named_url) if self._named_url else None,
                # The SDK would sleep through a Retry-After of hours, with no countdown.
                max_retries=0,
                timeout=anthropic.Timeout(_SILENCE_S, connect=CONNECT_TIMEOUT_S),
            )
        except anthropic.AnthropicError as error:
            raise NotReady(f"The Anthropic profile cannot be used: {error}", self.login) from error

    def _has_other_login(self) -> bool:
        """The SDK takes seconds to import, so it is asked only where it could find one."""
        if not any(map(os.environ.get, _CHOSEN_LOGIN)) and not (Path.home() / _PROFILES).exists():
            return False
        check_network_settings()
        return bool(self.connect().credentials)

    def _credentials(self) -> dict[str, Any]:
        """One at most, as the SDK demands. Given none, it looks for a profile or a workload identity."""
        if key := key_from("ANTHROPIC_API_KEY"):
            return {"api_key": key}
        if token := key_from("ANTHROPIC_AUTH_TOKEN"):
            return {"auth_token": token}
        # A profile that merely lies on the disk is not sent to a server that improve.md names.
        if self.agent.base_url and not any(map(os.environ.get, _CHOSEN_LOGIN)):
            return {"api_key": "none"}
        return {}


def tokens_of(usage: Mapping[str, Any]) -> Tokens:
    """Anthropic counts cached input apart from the rest."""
    read, written = (usage.get(f"cache_{how}_input_tokens") or 0 for how in ("read", "creation"))
    for_an_hour = (usage.get("cache_creation") or {}).get("ephemeral_1h_input_tokens") or 0
    fresh = usage.get("input_tokens") or 0
    return Tokens(fresh + read + written, usage.get("output_tokens") or 0, read, written, for_an_hour)


class _Messages(Conversation):
    def __init__(self, provider: AnthropicProvider, opening: Opening) -> None:
        self._client = provider.connect()
        self._meter = opening.meter
        self._moves_mark = provider.marks_cache and bool(opening.tools)
        content = opening.blocks("text", CACHED_FOR_AN_HOUR if provider.marks_cache else {})
        self._messages: list[Any] = [{"role": "user", "content": content}]
        self._request: dict[str, Any] = {"model": provider.model, "max_tokens": _MAX_TOKENS}
        if opening.system:
            self._request["system"] = [{"type": "text", "text": opening.system}]
        if opening.tools:
            self._request["tools"] = [
                {"name": tool["name"], "description": tool["description"], "input_schema": tool["parameters"]}
                for tool in opening.tools
            ]

    async def reply(self) -> Turn:
        import anthropic
        import httpx2

        try:
            message = await self._stream()
        except anthropic.APIStatusError as error:
            raise _refusal(error) from error
        except (anthropic.APIError, httpx2.HTTPError, ValueError, RuntimeError) as error:
            raise no_answer(self._client.base_url, error) from error
        except anthropic.AnthropicError as error:
            # A profile's or a workload's token could not be had. Only the server's own trouble will pass.
            status = getattr(error, "status_code", None) or 401
            raise ServiceFailure(str(error), status if status >= 429 else 401) from error
        # The service refuses to be sent an empty text block, though it can produce one.
        content = [block for block in message.content if block.type != "text" or block.text]
        self._messages.append({"role": "assistant", "content": content})
        return Turn(
            "".join(block.text for block in content if block.type == "text"),
            [ToolCall(block.id, block.name, block.input) for block in content if block.type == "tool_use"],
            truncated=message.stop_reason == "max_tokens",
            failure=_FAILED_STOPS.get(str(message.stop_reason)),
            paused=message.stop_reason == "pause_turn",
        )

    def answer(self, results: Sequence[ToolResult]) -> None:
        content = [
            {
                "type": "tool_result",
                "tool_use_id": result.id,
                "content": result.text,
                "is_error": result.failed,
            }
            for result in results
        ]
        self._messages.append({"role": "user", "content": content})

    async def aclose(self) -> None:
        await self._client.close()

    async def _stream(self) -> "Message":
        message, characters = None, 0
        try:
            async with self._client.messages.stream(messages=self._marked(), **self._request) as stream:
                async for event in stream:
                    message = stream.current_message_snapshot
                    if event.type == "content_block_delta":
                        delta = event.delta.to_dict()
                        characters += sum(len(str(delta.get(key, ""))) for key in _WRITTEN)
        finally:
            # A reply that was cut off or dropped is billed too, but only its last event counts the output.
            if message:
                tokens = tokens_of(message.usage.to_dict())
                if message.stop_reason is None:
                    tokens = replace(tokens, output=max(tokens.output, characters // _CHARACTERS_PER_TOKEN))
                self._meter.add(self._request["model"], tokens)
        if message is None or message.stop_reason is None:
            raise ServiceFailure("The reply was cut off.")
        return message

    def _marked(self) -> list[Any]:
        """The messages, with a cache mark that moves along so that each turn pays for its new part alone."""
        if not self._moves_mark or self._messages[-1]["role"] != "user":
            return self._messages
        *earlier, last = self._messages
        *blocks, final = last["content"]
        return [*earlier, {**last, "content": [*blocks, {**final, **_CACHED}]}]


def _refusal(error: "APIStatusError") -> ServiceFailure:
    if error.status_code == 200:
        return stream_failure(error.body)
    failure = refusal(error.status_code, error.body, reset_in_headers(error.response.headers))
    # A spend limit comes as a 429, but no wait will lift it.
    return replace(failure, status=402) if "SpendLimit" in type(error).__name__ else failure
