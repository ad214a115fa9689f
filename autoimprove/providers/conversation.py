"""What the tool loop needs from an SDK: one conversation, in that service's own message format."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from autoimprove.providers.money import Meter

# The proposal's own time limit bounds everything else.
CONNECT_TIMEOUT_S = 20.0
# Claude's mark. An evaluation can take longer than the five minutes that a plain one lasts.
CACHED_FOR_AN_HOUR = {"cache_control": {"type": "ephemeral", "ttl": "1h"}}
DECLINED = "the model declined to answer"
# An error inside a stream comes after a 200, so its code stands in for the status. Other codes are outages.
_STATUS_BY_CODE = {
    **dict.fromkeys(("context_length_exceeded", "invalid_prompt", "invalid_request_error"), 400),
    **dict.fromkeys(("insufficient_quota", "billing_error"), 402),
    **dict.fromkeys(("rate_limit_exceeded", "rate_limit_error"), 429),
    "authentication_error": 401,
    **dict.fromkeys(("permission_error", "data_residency_mismatch"), 403),
    "request_too_large": 413,
}


@dataclass(frozen=True)
class Opening:
    system: str
    # The prompt's first blocks, three at most, which later experiments repeat. Each is marked for the cache.
    lasting: Sequence[str]
    # The rest of the prompt.
    prompt: str
    tools: Sequence[dict[str, Any]]
    meter: Meter
    # The same for each of one worker's conversations.
    cache_key: str

    def blocks(self, kind: str, mark: Mapping[str, Any]) -> list[dict[str, Any]]:
        """The prompt as blocks of that type, with the mark on each lasting one."""
        lasting = [{"type": kind, "text": block, **mark} for block in self.lasting]
        return [*lasting, {"type": kind, "text": self.prompt}]


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    # An object, or JSON text that may be malformed.
    arguments: object


@dataclass(frozen=True)
class ToolResult:
    id: str
    text: str
    failed: bool


@dataclass(frozen=True)
class Turn:
    text: str
    calls: Sequence[ToolCall] = ()
    # The model ran into its output limit, so its last words or call are incomplete.
    truncated: bool = False
    # Why the reply is of no use and the conversation cannot go on.
    failure: str | None = None
    # The service paused a long turn, and goes on with it when called again.
    paused: bool = False


@dataclass(eq=False)
class ServiceFailure(Exception):
    """A request failed. With no status, it never got a complete answer."""

    said: str
    status: int | None = None
    retry_at: float | None = None


class Conversation(ABC):
    @abstractmethod
    async def reply(self) -> Turn:
        """Call the model once and meter it. After a ServiceFailure, the same call can be made again."""

    @abstractmethod
    def answer(self, results: Sequence[ToolResult]) -> None:
        """Add the results of the last turn's calls."""

    @abstractmethod
    async def aclose(self) -> None: ...


def refusal(status: int | None, body: object, retry_at: float | None = None) -> ServiceFailure:
    """An error in the service's own words. Its codes stay, since they say more than the status."""
    error = _error_in(body)
    codes = ", ".join(_codes(error))
    lead = f"HTTP {status}" if status else "The reply broke off"
    said = f"{lead}: {error.get('message') or error}" + (f" ({codes})" if codes else "")
    resets_at = error.get("resets_at")
    return ServiceFailure(said, status, retry_at or (resets_at if isinstance(resets_at, int) else None))


def stream_failure(body: object) -> ServiceFailure:
    """An error inside a reply whose status was 200."""
    error = _error_in(body)
    status = next(filter(None, map(_STATUS_BY_CODE.get, _codes(error))), None)
    # OpenRouter's code is the status that it would have sent.
    return refusal(error["code"] if isinstance(error.get("code"), int) else status, body)


def _error_in(body: object) -> dict[str, Any]:
    error = body.get("error", body) if isinstance(body, dict) else body
    return error if isinstance(error, dict) else {"message": error or "no explanation"}


def _codes(error: dict[str, Any]) -> list[str]:
    codes = [error.get("code"), error.get("type")]
    # OpenRouter says here why it refused.
    if isinstance(metadata := error.get("metadata"), dict):
        codes.append(
            "content_policy_violation" if "flagged_input" in metadata else metadata.get("error_type")
        )
    return list(dict.fromkeys(code for code in codes if isinstance(code, str)))


def no_answer(url: object, error: BaseException) -> ServiceFailure:
    """The SDKs say only "Connection error". The cause tells a bad certificate from a server that is down."""
    cause = f" ({error.__cause__})" if error.__cause__ and str(error.__cause__) not in str(error) else ""
    return ServiceFailure(f"No complete answer from {url}: {error}{cause}")
