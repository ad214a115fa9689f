"""The one rule by which every provider sorts its failures.

An outage or a usage limit is waited out. A fault of one request costs one experiment. Only a fault of the
account, or of its settings, ends the run.
"""

import re
import time

from autoimprove.agent.provider import ProviderError
from autoimprove.providers.reset_times import reset_in_text
from autoimprove.text import one_line

# How long to wait before asking again about a usage limit that names no time.
UNSTATED_RESET_S = 15 * 60

_STATUS = re.compile(r"(?:status(?: code)?|API Error|\"code\"|HTTP)\W{1,3}([45]\d\d)\b", re.I)
_TOO_BIG = re.compile(
    r"prompt is too long|context.(?:length|window|size)|request too large|maximum number of tokens"
    r"|maximum model length",
    re.I,
)
# These blame the request, under a status that usually does not: 403 at OpenRouter, and 500 in Ollama.
_BLOCKED = re.compile(
    r"policy.violation|\bbio_policy|cyber.?(?:policy|security risk)|content.(?:management )?(?:policy|filter)"
    r"|(?:input|prompt|request|content|response) (?:was |has been |is )?(?:flagged|blocked)|requires moderation"
    r"|\bguardrail|\brefusal\)|(?:request|prompt).{0,40}violat.{0,30}polic|PROHIBITED_CONTENT",
    re.I,
)
_MALFORMED_CALL = re.compile(
    r"(?:pars\w+|malformed).(?:\w+ )?(?:tool|function).call|tool.call pars|tool_use_failed"
    r"|XML syntax error|failed to parse XML|expected element type <",
    re.I,
)
_NEVER_ONE_REQUESTS = (401, 402, 404, 429, 503, 504, 529)
_SPEND_LIMIT = re.compile(
    r"spend(?:ing)?.(?:limit|cap)|specified .{0,20}usage limit|insufficient.quota|key limit exceeded", re.I
)
_USAGE_LIMIT = re.compile(r"usage.limit|hit your .{0,30}limit|exhausted your|daily quota", re.I)
# Codex says these when a business plan's five-hour or weekly allowance has run out, and leaves out the reset.
_WORKSPACE_LIMIT = re.compile(r"workspace is out of credits|spend cap set .{0,20}your workspace", re.I)
RATE_LIMIT = re.compile(r"rate.?limit|too many requests|resource.(?:has been )?exhausted", re.I)
_NO_CREDIT = re.compile(
    r"credit balance|billing|quota exceeded|exceeded your current quota|insufficient (?:credit|balance|fund)",
    re.I,
)
_BAD_KEY = re.compile(
    r"(?:invalid|incorrect|missing).(?:x-)?api.key|api.key (?:is )?(?:not valid|missing|expired)|unauthori[sz]ed"
    r"|authenticat|not logged in|(?:log|sign) in again|missing environment variable|auth method"
    r"|token.{0,30}(?:refresh|expired)|refresh.{0,15}(?:token|login)",
    re.I,
)
_BAD_MODEL = re.compile(
    r"model.?not.?found|(?:unknown|invalid|unsupported) model|not a valid model"
    r"|model\b.{0,80}(?:not found|does not exist|is not supported when)",
    re.I,
)
_TRANSIENT = re.compile(
    r"overloaded|high demand|at capacity|server.error|unavailable|timed? ?out|connect|network|fetch failed"
    r"|stream (?:ended|closed)|socket|ECONN|ENOTFOUND|EAI_AGAIN|error sending request",
    re.I,
)


def classify(
    who: str, said: str, *, login: str, status: int | None = None, retry_at: float | None = None
) -> ProviderError | None:
    """None means that this one request was at fault, not the service. `login` is the fix for a bad key."""
    if status is None and (match := _STATUS.search(said)):
        status = int(match[1])
    message = f"{who}: {one_line(said, 400)}"
    if status not in _NEVER_ONE_REQUESTS and is_request_fault(said):
        return None
    if status is not None and status >= 500:
        return transient(who, said)
    if status == 413 or _TOO_BIG.search(said):
        return None
    if _WORKSPACE_LIMIT.search(said):
        return ProviderError(message, kind="limit", retry_at=retry_at or time.time() + UNSTATED_RESET_S)
    if status == 402 or _SPEND_LIMIT.search(said):
        # Spending limits a subscription's extra usage alone: its own allowance comes back at the stated time.
        # An API's Retry-After on an empty account promises nothing.
        empty = status == 402 or "insufficient_quota" in said
        if reset := (None if empty else retry_at) or reset_in_text(said):
            return ProviderError(message, kind="limit", retry_at=reset)
    elif status != 401:
        limited = _USAGE_LIMIT.search(said)
        if status == 429 or limited or RATE_LIMIT.search(said):
            retry_at = (
                retry_at or reset_in_text(said) or (time.time() + UNSTATED_RESET_S if limited else None)
            )
            if retry_at:
                return ProviderError(message, kind="limit", retry_at=retry_at)
            # Advice to add a payment method does not make a rate limit permanent.
            if RATE_LIMIT.search(said.replace("Too Many Requests", "")) or not _NO_CREDIT.search(said):
                return transient(who, said)
    if status == 402 or _SPEND_LIMIT.search(said) or _NO_CREDIT.search(said):
        return ProviderError(message, "Add credit or raise the account's spending limit, then run again.")
    if status == 404 or _BAD_MODEL.search(said):
        return ProviderError(message, "Check `model`, and `base-url` if it is set, under ## Agent.")
    if status in (401, 403) or (_BAD_KEY.search(said) and not _TRANSIENT.search(said)):
        return ProviderError(message, login)
    if status in (408, 409, 499) or (status is None and _TRANSIENT.search(said)):
        return transient(who, said)
    return None


def is_request_fault(said: str) -> bool:
    """Whether the service blocked this prompt, or could not read its own model's reply."""
    return bool(_BLOCKED.search(said) or _MALFORMED_CALL.search(said))


def outage(who: str, said: str) -> ProviderError | None:
    """For a call that broke off with no status. It is an outage unless its words blame the request."""
    return None if is_request_fault(said) else transient(who, said)


def transient(who: str, said: str) -> ProviderError:
    return ProviderError(
        f"{who}: {one_line(said, 400)}",
        "Check the network and that the service is up, then run again.",
        kind="transient",
    )
