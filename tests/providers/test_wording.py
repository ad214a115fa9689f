"""Reading what agents and services say."""

import time
from datetime import UTC, datetime

import pytest

from autoimprove.providers.account import read_account
from autoimprove.providers.failures import classify
from autoimprove.providers.reset_times import reset_in_headers, reset_in_text


def at(*parts):
    return datetime(*parts, tzinfo=UTC).timestamp()


NOW = at(2026, 12, 25, 9, 0)


@pytest.fixture
def utc(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "UTC")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize(
    ("text", "moment"),
    [
        ("You've hit your 5-hour limit · resets 11:04am (UTC)", at(2026, 12, 25, 11, 5)),
        ("weekly limit · resets Dec 28, 8:32pm (UTC)", at(2026, 12, 28, 20, 33)),
        ("resets Jan 2 at 12am", at(2027, 1, 2, 0, 1)),
        ("resets 3pm (Asia/Tokyo)", at(2026, 12, 26, 6, 1)),
        ("try again at 1:30 AM.", at(2026, 12, 26, 1, 31)),
        ("try again at 9:00 AM.", NOW + 60),
        ("try again at 8:58 AM.", NOW + 60),
        ("try again at Dec 28th, 2026 10:24 PM.", at(2026, 12, 28, 22, 25)),
        ("Claude AI usage limit reached|1798200000", 1798200000),
        ("Your quota will reset after 2h0m5s.", NOW + 7205),
        ("try again in 2 days 3 hours", NOW + 51 * 3600),
        ("Please try again in 250ms.", NOW + 0.25),
        ("resets Feb 31, 9am", None),
        ("try again later", None),
    ],
)
def test_reset_times(text, moment, utc):
    assert reset_in_text(text, NOW) == moment


def test_reset_headers():
    assert reset_in_headers({"retry-after": "Fri, 25 Dec 2026 09:00:00 GMT"}) == NOW
    assert reset_in_headers({"retry-after": "inf"}) is None


@pytest.mark.parametrize(
    ("said", "kind"),
    [
        ("unexpected status 401 Unauthorized: bad key", "fatal"),
        ("HTTP 400: Your credit balance is too low", "fatal"),
        ("HTTP 400: API key not valid. Please pass a valid API key.", "fatal"),
        ("HTTP 400: You have reached your specified API usage limits.", "fatal"),
        ("Quota exceeded. Check your plan and billing details.", "fatal"),
        ("Missing environment variable: `OPENAI_API_KEY`.", "fatal"),
        ("HTTP 400: foo is not a valid model ID", "fatal"),
        ("You’ve hit your usage limit. Purchase more credits or try again at 11:04 AM.", "limit"),
        ("You have exhausted your daily quota on this model.", "limit"),
        ("status 429: You exceeded your current quota, check your billing. Please retry in 23.5s.", "limit"),
        ("HTTP 429: Rate limit reached. Add a payment method at /account/billing", "transient"),
        ("exceeded retry limit, last status: 429 Too Many Requests", "transient"),
        ("We're currently experiencing high demand", "transient"),
        ("HTTP 503: the authentication service is down", "transient"),
        ("stream disconnected before completion", "transient"),
        ("HTTP 429: You've hit your monthly spend limit · your session limit resets 8:30pm (UTC)", "limit"),
        ("HTTP 402: You're out of usage credits · resets 8:30pm (UTC)", "limit"),
        ("HTTP 429: You've hit your monthly spend limit. Run /usage-credits to raise it", "fatal"),
        ("Your workspace is out of credits. Add credits to continue.", "limit"),
        ("You hit your spend cap set by the owner of your workspace.", "limit"),
        ("Your access token could not be refreshed because your refresh token was already used.", "fatal"),
        ("HTTP 400: prompt is too long", None),
        ("HTTP 400: The decoder prompt (length 9000) is longer than the maximum model length of 4096.", None),
        ("HTTP 429: Request too large for gpt-6-luna on tokens per min", None),
        ("Segmentation fault", None),
        (
            "API Error: unable to respond to this request, which appears to violate our Usage Policy",
            None,
        ),
        ("HTTP 400: The response was filtered due to Azure OpenAI's content management policy", None),
        ("status 500: XML syntax error on line 8: element <function> closed by </parameter>", None),
        ("HTTP 404: No endpoints available matching your guardrail restrictions", "fatal"),
        ("HTTP 429: Request blocked: too many requests", "transient"),
        ("HTTP 503: The content filter is unavailable", "transient"),
        ("HTTP 403: Key limit exceeded (monthly limit)", "fatal"),
        ("HTTP 403: Requests to this API generativelanguage.googleapis.com are blocked.", "fatal"),
        ("HTTP 403: This organization has been disabled.", "fatal"),
    ],
)
def test_failure_classes(said, kind):
    error = classify("agent", said, login="Log in.")
    assert (error and error.kind) == kind


@pytest.mark.parametrize(
    ("text", "title", "reasoning", "supersedes"),
    [
        (
            "Done.\n\n**Title:** Cache it\n**Reasoning:** A.\nB.\n**Supersedes:** #3 and #5",
            "Cache it",
            "A.\nB.",
            (3, 5),
        ),
        ("```\nTITLE: `Cache it`\nreasoning: A.\nSupersedes: none (2 differs)\n```", "Cache it", "A.", ()),
        ("- Title: Inline `__eq__`\n- Supersedes: 4, which was 2x slower", "Inline `__eq__`", "", (4,)),
        ("## Cache it\nA.", "Cache it", "## Cache it\nA.", ()),
        ("", "", "", ()),
    ],
)
def test_accounts(text, title, reasoning, supersedes):
    said = read_account(text)
    assert (said.title, said.reasoning, said.supersedes) == (title, reasoning, supersedes)
