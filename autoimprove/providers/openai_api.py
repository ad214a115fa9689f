"""`provider: openai`: OpenAI's Responses API, or Chat Completions for the many servers that copy it."""

import json
import os
import re
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import urlsplit

from autoimprove.errors import NotReady
from autoimprove.providers import ollama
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
from autoimprove.providers.endpoints import check_url, key_from
from autoimprove.providers.money import Tokens
from autoimprove.providers.reset_times import reset_in_headers
from autoimprove.providers.thinking import without_thinking
from autoimprove.providers.tool_loop import ToolLoopProvider
from autoimprove.spec.model import Agent

DEFAULT_MODEL = "gpt-6.2-sol"
_OPENAI_URL = "https://api.openai.com/v1"
_NAMES_RESPONSES = re.compile(r"v1/responses|\bResponses API", re.I)
_FIRST_WITH_BREAKPOINTS = (5, 6)


class OpenAIProvider(ToolLoopProvider):
    def __init__(self, agent: Agent) -> None:
        super().__init__(agent)
        url = (agent.base_url or os.environ.get("OPENAI_BASE_URL") or _OPENAI_URL).rstrip("/")
        check_url(url)
        parts = urlsplit(url)
        self.model = agent.model or DEFAULT_MODEL
        # Regional hosts, such as eu.api.openai.com, count too.
        self.at_openai = f".{parts.hostname}".endswith(".api.openai.com")
        self.uses_responses = url.endswith("/responses") or (self.at_openai and url.endswith("/v1"))
        self._began_with_responses = self.uses_responses
        self._lacks_responses = False
        self.url = url.removesuffix("/responses").removesuffix("/chat/completions") + (
            "" if parts.path else "/v1"
        )
        self.calls_tools = True if self.at_openai else None
        at_openrouter = parts.hostname == "openrouter.ai"
        self.key_variables = ("OPENROUTER_API_KEY",) * at_openrouter + ("OPENAI_API_KEY",)
        self._needs_key = self.at_openai or at_openrouter
        self.login = f"Set {self.key_variables[0]} to a valid key."

    def check_account(self) -> None:
        if not key_from(*self.key_variables) and self._needs_key:
            raise NotReady(
                f"{self.key_variables[0]} is not set.", "Export it in the shell that runs autoimprove."
            )
        if self.agent.base_url and not self.at_openai and not self.agent.model:
            raise NotReady(
                "`base-url` is set, but `model` is not.",
                "Add `model:` under ## Agent, as that server names it.",
            )

    def adapts_to(self, failure: ServiceFailure) -> bool:
        """Newer models call tools only through Responses. Azure and most gateways offer it too."""
        if self._began_with_responses or self._lacks_responses:
            return super().adapts_to(failure)
        about_responses = failure.status in (400, 404) and _NAMES_RESPONSES.search(failure.said)
        # Another worker may have switched while this request was on its way.
        if about_responses and (not self.uses_responses or "chat/completions" in failure.said):
            self.uses_responses = True
        elif self.uses_responses and (about_responses or failure.status in (404, 405, 501)):
            self.uses_responses, self._lacks_responses = False, True
        else:
            return super().adapts_to(failure)
        return True

    def converse(self, opening: Opening) -> Conversation:
        return (_Responses if self.uses_responses else _Chat)(self, opening)


class _OpenAIConversation(Conversation):
    """Replies are read as plain JSON, since look-alike servers stray from the SDK's types."""

    def __init__(self, provider: OpenAIProvider, opening: Opening) -> None:
        import openai

        self._client = openai.AsyncOpenAI(
            api_key=key_from(*provider.key_variables) or "none",
            base_url=provider.url,
            max_retries=0,
            # A local model can be silent for many minutes.
            timeout=openai.Timeout(None, connect=CONNECT_TIMEOUT_S),
        )
        self._model = provider.model
        self._opening = opening
        marked = self._marked() if provider.marks_cache else None
        self._marks_cache = marked is not None
        content = marked or "\n".join([*opening.lasting, opening.prompt])
        self._messages: list[Any] = [{"role": "system", "content": opening.system}] if opening.system else []
        self._messages.append({"role": "user", "content": content})

    async def reply(self) -> Turn:
        import httpx2
        import openai
        import socksio

        try:
            return await self._request()
        except openai.APIStatusError as error:
            raise refusal(error.status_code, error.body, reset_in_headers(error.response.headers)) from error
        except (openai.APIError, httpx2.HTTPError, socksio.SOCKSError) as error:
            body = getattr(error, "body", None)
            raise (stream_failure(body) if body else no_answer(self._client.base_url, error)) from error
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise ServiceFailure(
                f"The answer from {self._client.base_url} is not a model's reply."
            ) from error

    async def aclose(self) -> None:
        await self._client.close()

    @abstractmethod
    def _marked(self) -> list[dict[str, Any]] | None:
        """The prompt, for a model that caches only up to a mark. Others match any prefix, or cache nothing."""

    @abstractmethod
    async def _request(self) -> Turn: ...

    def _meter(self, usage: Mapping[str, Any] | None, read: str, written: str) -> None:
        if not usage or not usage.get(read):
            self._opening.meter.add_uncounted()
            return
        cache = usage.get(f"{read}_details") or {}
        # xAI and Google leave reasoning out of the output's count, but bill it and put it in the total.
        output = max(usage.get(written) or 0, (usage.get("total_tokens") or 0) - usage[read])
        counts = (usage[read], output, cache.get("cached_tokens"), cache.get("cache_write_tokens"))
        tokens = Tokens(*(int(count or 0) for count in counts))
        self._opening.meter.add(self._model, tokens, _reported_cost(usage))


class _Chat(_OpenAIConversation):
    def _marked(self) -> list[dict[str, Any]] | None:
        return self._opening.blocks("text", CACHED_FOR_AN_HOUR) if "anthropic/" in self._model else None

    async def _request(self) -> Turn:
        tools = [{"type": "function", "function": tool} for tool in self._opening.tools]
        options: dict[str, Any] = {"tools": tools} if tools else {}
        if tools and self._marks_cache:
            # OpenRouter moves this mark along to the last message.
            options["extra_body"] = {"cache_control": {"type": "ephemeral"}}
        raw = await self._client.chat.completions.with_raw_response.create(
            model=self._model, messages=self._messages, **options
        )
        body = json.loads(raw.http_response.content)
        # OpenRouter reports a failure upstream inside a 200: for the whole reply, or for its choice.
        choice = {} if body.get("error") else body["choices"][0]
        if not choice or choice.get("error") or choice.get("finish_reason") == "error":
            if body.get("usage"):
                self._meter(body["usage"], "prompt_tokens", "completion_tokens")
            raise stream_failure(
                body.get("error") or choice.get("error") or choice.get("native_finish_reason")
            )
        self._meter(body.get("usage"), "prompt_tokens", "completion_tokens")
        message = {key: value for key, value in choice["message"].items() if value not in (None, [])}
        calls = []
        for number, call in enumerate(message.get("tool_calls", ())):
            call["id"] = call.get("id") or f"call_{len(self._messages)}_{number}"
            calls.append(
                ToolCall(call["id"], str(call["function"]["name"]), call["function"].get("arguments", ""))
            )
        ending = choice.get("finish_reason")
        failure = DECLINED if ending == "content_filter" or message.get("refusal") else None
        failure = failure or await ollama.overflow(self._client, self._model, body, self._messages, tools)
        self._messages.append({"content": "", **message, "role": "assistant"})
        text = _text(message.get("content", ""))
        if not (message.get("reasoning") or message.get("reasoning_content")):
            text = without_thinking(text)
        return Turn(text, calls, ending == "length", failure)

    def answer(self, results: Sequence[ToolResult]) -> None:
        self._messages += [{"role": "tool", "tool_call_id": one.id, "content": one.text} for one in results]


class _Responses(_OpenAIConversation):
    def _marked(self) -> list[dict[str, Any]] | None:
        version = re.search(r"\bgpt-(\d)(?:\.(\d+))?\b", self._model)
        if not version or (int(version[1]), int(version[2] or 0)) < _FIRST_WITH_BREAKPOINTS:
            return None
        return self._opening.blocks("input_text", {"prompt_cache_breakpoint": {"mode": "explicit"}})

    async def _request(self) -> Turn:
        tools: list[Any] = [{"type": "function", "strict": False, **tool} for tool in self._opening.tools]
        options: dict[str, Any] = {}
        if self._marks_cache and not tools:
            # No second call will read the end of this prompt, and writing it to the cache costs extra.
            options["prompt_cache_options"] = {"mode": "explicit"}
        stream = await self._client.responses.create(
            model=self._model,
            input=self._messages,
            tools=tools,
            stream=True,
            # Nothing is stored with the service, so the model's reasoning travels with the messages.
            store=False,
            include=["reasoning.encrypted_content"],
            prompt_cache_key=self._opening.cache_key,
            **options,
        )
        ending: dict[str, Any] = {}
        async with stream:
            async for event in stream:
                if event.type in ("response.completed", "response.incomplete", "response.failed", "error"):
                    ending = event.to_dict(warnings=False)
        response = ending.get("response", {})
        if response.get("status") not in ("completed", "incomplete"):
            if response.get("usage"):
                self._meter(response["usage"], "input_tokens", "output_tokens")
            error = response.get("error") or ending
            raise stream_failure(error) if error else ServiceFailure("The reply was cut off.")
        self._meter(response.get("usage"), "input_tokens", "output_tokens")
        output = response["output"]
        self._messages += output
        parts = [part for item in output if item["type"] == "message" for part in item["content"]]
        filtered = (response.get("incomplete_details") or {}).get("reason") == "content_filter"
        return Turn(
            without_thinking(_text(parts)),
            [
                ToolCall(item["call_id"], item["name"], item["arguments"])
                for item in output
                if item["type"] == "function_call"
            ],
            truncated=response["status"] == "incomplete",
            failure=DECLINED if filtered or any(part.get("refusal") for part in parts) else None,
        )

    def answer(self, results: Sequence[ToolResult]) -> None:
        self._messages += [
            {"type": "function_call_output", "call_id": one.id, "output": one.text} for one in results
        ]


def _text(content: str | list[dict[str, Any]]) -> str:
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)


def _reported_cost(usage: Mapping[str, Any]) -> float | None:
    """OpenRouter's. With the user's own key for the vendor, `cost` is only its fee."""
    parts = [usage.get("cost")]
    if usage.get("is_byok"):
        parts = [usage.get("cost") or 0, (usage.get("cost_details") or {}).get("upstream_inference_cost")]
    known = [part for part in parts if isinstance(part, int | float) and part >= 0]
    return sum(known) if len(known) == len(parts) else None
