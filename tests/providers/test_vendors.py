"""Where a service departs from the plain protocol. Each reply is shaped as that vendor's docs or tracker show it."""

import json

import pytest

from autoimprove.agent.provider import NoAnswer
from autoimprove.errors import NotReady
from autoimprove.providers import money, tool_loop
from autoimprove.providers.anthropic_api import tokens_of
from autoimprove.providers.money import Tokens
from autoimprove.providers.openai_api import OpenAIProvider
from autoimprove.providers.registry import load_providers
from autoimprove.spec.model import Agent
from tests.providers.sdks import EDIT, FINISH, NO_TOOLS, WHOLE_FILE, failure_of
from tests.support.model_server import CutOff, Fail, Raw, Say

USAGE = {"prompt_tokens": 1000, "completion_tokens": 100}
USE_RESPONSES = Fail(
    400,
    "Function tools with reasoning_effort are not supported for gpt-6.2-sol in /v1/chat/completions. "
    "To use function tools, use /v1/responses or set reasoning_effort to 'none'.",
)


def chat(choice=None, **usage):
    choice = {"message": {"content": "Hello"}, **(choice or {})}
    return Raw(json.dumps({"choices": [choice], "usage": USAGE | usage}))


@pytest.mark.parametrize(
    ("usage", "dollars"),
    [
        ({"cost": 0.03, "is_byok": True, "cost_details": {"upstream_inference_cost": 0.6}}, 0.63),
        ({"cost": 0, "is_byok": True, "cost_details": {"upstream_inference_cost": 0.6}}, 0.6),
        ({"cost": 0.6, "is_byok": False, "cost_details": {"upstream_inference_cost": 0.6}}, 0.6),
        # The fee alone is not the cost, so the list price stands in.
        ({"cost": 0.0001, "is_byok": True}, 0.003),
        ({"cost": 1}, 1),
        ({"total_tokens": 21100, "completion_tokens_details": {"reasoning_tokens": 20000}}, 0.203),
        ({"total_tokens": 1100, "completion_tokens_details": {"reasoning_tokens": 60}}, 0.003),
    ],
)
def test_all_that_is_billed_is_counted_once(usage, dollars, agent, workspace):
    agent("chat", chat(**usage)).ask("Hello?", workspace)
    assert workspace.spent == [pytest.approx(dollars)]


def test_a_third_figure_prices_what_is_read_from_the_cache(agent, workspace):
    reply = chat(prompt_tokens_details={"cached_tokens": 900})
    for price in ((10, 0), (10, 0, 1)):
        agent("chat", reply, price=price).ask("Hello?", workspace)
    assert workspace.spent == pytest.approx([0.01, 0.0019])


def test_a_write_to_the_cache_costs_by_how_long_it_lasts():
    def written(**by_lifetime):
        return tokens_of({"cache_creation_input_tokens": 100_000, "cache_creation": by_lifetime})

    both = written(ephemeral_5m_input_tokens=100_000), written(ephemeral_1h_input_tokens=100_000)
    assert [money.list_price("claude-sonnet-5-5", each) for each in both] == pytest.approx([0.25, 0.4])
    assert [money.stated_price((2, 10, 0.1), each) for each in both] == pytest.approx([0.25, 0.4])


@pytest.mark.parametrize(
    "model", ["us.anthropic.claude-sonnet-4-6", "amazon-bedrock/anthropic.claude-sonnet-4-5-20250929-v1:0"]
)
def test_a_bedrock_name_has_a_price(model):
    assert money.list_price(model, Tokens(1000, 100)) == pytest.approx(0.00495)


def test_a_stream_that_broke_is_charged_for_what_it_wrote(agent, workspace):
    failure_of(agent("messages", CutOff(Say("word " * 20_000)), price=(0, 10)), workspace)
    assert workspace.spent == [pytest.approx(0.25)]


def test_only_a_known_price_brings_the_default_cap(agent):
    listed, local = agent("messages"), agent("chat", model="tiny")
    others = [load_providers(Agent(name, command="x"), cost_cap=False)[0] for name in ("command", "acp")]
    assert money.default_cap([listed, agent("chat", model="tiny", price=(1, 2))]) == money.DEFAULT_CAP_USD
    assert [money.default_cap([listed, each]) for each in (local, *others)] == [None] * 3


@pytest.mark.parametrize(
    ("reply", "content"),
    [
        (f"Perhaps:\n{WHOLE_FILE.text}No, that is wrong.\n</think>\n\nNo change.", "x = 5\n"),
        (f"Perhaps:\n```\nx = 0\nNo.</think>{WHOLE_FILE.text}", "x = 4\n"),
        (f"<think>\n{WHOLE_FILE.text}", "x = 5\n"),
        (f"[THINK]{WHOLE_FILE.text}[/THINK]No change.", "x = 5\n"),
        ("File: a.py\n```\nx = '''\n</think>\n'''\n```", "x = '''\n</think>\n'''\n"),
        (f"{WHOLE_FILE.text}\nIt no longer looks for `</think>`.", "x = 4\n"),
    ],
    ids=[
        "closing tag alone",
        "unclosed draft",
        "never closed",
        "Mistral's tags",
        "tag in a file",
        "tag in prose",
    ],
)
def test_a_draft_in_the_models_thoughts_is_no_edit(reply, content, agent, workspace, repo):
    agent("chat", NO_TOOLS, Say(reply)).propose("Lower x.", workspace)
    assert repo.read("a.py") == content


@pytest.mark.parametrize("error", [{"code": 502, "message": "Provider disconnected"}, None])
def test_a_choice_that_ended_in_an_error_is_asked_for_again(error, agent, workspace, monkeypatch):
    monkeypatch.setattr(tool_loop, "RETRY_WAITS_S", (0,))
    broken = chat({"finish_reason": "error", "error": error})
    assert agent("chat", EDIT, broken, FINISH).propose("Lower x.", workspace).title == "Lower x"
    assert workspace.spent == pytest.approx([0.003] * 3)
    assert failure_of(agent("chat", broken), workspace).kind == "transient"


def blocked(code):
    usage = {"input_tokens": 1000, "output_tokens": 100}
    response = {"status": "failed", "usage": usage, "error": {"code": code, "message": "Not this."}}
    return Raw(
        f"data: {json.dumps({'type': 'response.failed', 'response': response})}\n\n", "text/event-stream"
    )


@pytest.mark.parametrize(
    ("wire", "reply", "spent"),
    [
        ("chat", Fail(403, "No.", details={"metadata": {"reasons": ["hate"], "flagged_input": "x"}}), []),
        ("chat", Fail(403, "Request blocked: prompt injection patterns detected"), []),
        ("chat", Fail(403, "No.", details={"metadata": {"error_type": "refusal"}}), []),
        (
            "chat",
            Fail(500, """error parsing tool call: raw='{"not supported":1}]', err=invalid character"""),
            [],
        ),
        ("chat", Fail(500, "XML syntax error on line 7: unexpected EOF"), []),
        ("responses", blocked("misalignment_policy_violation"), [0.003]),
        ("responses", blocked("bio_policy"), [0.003]),
    ],
)
def test_a_fault_of_one_request_costs_one_experiment(wire, reply, spent, agent, server, workspace):
    provider = agent(wire, reply)
    assert "refused the request" in provider.propose("Lower x.", workspace).error
    assert (len(server.requests), workspace.spent) == (1, pytest.approx(spent))
    with pytest.raises(NoAnswer):
        provider.ask("Which?", workspace)


def test_a_model_that_calls_tools_only_through_responses_gets_them(agent, server, workspace, repo):
    provider = agent("chat", USE_RESPONSES, EDIT, FINISH)
    for _ in range(2):
        assert provider.propose("Lower x.", workspace).title == "Lower x"
    assert [each.wire for each in server.requests] == ["chat", "responses", "responses", "responses"]
    assert all(each.tools for each in server.requests) and repo.read("a.py") == "x = 4\n"


def test_a_gateway_without_responses_is_asked_for_whole_files(agent, workspace, repo):
    def gateway(request):
        return Fail(404) if request.wire == "responses" else USE_RESPONSES if request.tools else WHOLE_FILE

    agent("chat", gateway).propose("Lower x.", workspace)
    assert repo.read("a.py") == "x = 4\n"


def test_openais_regional_hosts_get_responses_from_the_start():
    hosts = ("eu.api.openai.com", "notapi.openai.com")
    providers = [OpenAIProvider(Agent("openai", base_url=f"https://{host}/v1")) for host in hosts]
    assert [each.uses_responses for each in providers] == [True, False]


def test_anthropic_gets_the_key_when_there_is_a_token_too(agent, server, workspace, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "the-key")
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "the-token")
    agent("messages", Say("Hello")).ask("Hello?", workspace)
    assert "the-key" in str(server.requests[0].headers)
    assert "the-token" not in str(server.requests[0].headers)


def test_anthropic_logs_in_by_profile_but_not_at_a_server_that_the_project_names(
    agent, server, workspace, isolated, monkeypatch
):
    with pytest.raises(NotReady, match="ANTHROPIC_API_KEY"):
        load_providers(Agent("anthropic"), cost_cap=False)
    files = {
        "configs": {"authentication": {"type": "user_oauth"}, "base_url": server.url},
        "credentials": {"type": "oauth_token", "access_token": "from-the-profile", "expires_at": 4 * 10**9},
    }
    for folder, content in files.items():
        path = isolated / ".config/anthropic" / folder / "default.json"
        path.parent.mkdir(parents=True)
        path.write_text(json.dumps(content))
        path.chmod(0o600)
    server.play(Say("Hello"))
    load_providers(Agent("anthropic"), cost_cap=False)[0].ask("Hello?", workspace)
    agent("messages", Say("Hello")).ask("Hello?", workspace)
    assert ["from-the-profile" in str(each.headers) for each in server.requests] == [True, False]

    monkeypatch.setenv("ANTHROPIC_PROFILE", "missing")
    with pytest.raises(NotReady, match="profile"):
        load_providers(Agent("anthropic"), cost_cap=False)
