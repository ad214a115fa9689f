"""The real Anthropic and OpenAI SDKs against the scripted server."""

import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from autoimprove.agent.provider import NoAnswer
from autoimprove.errors import Cancelled, NotReady
from autoimprove.providers import money, tool_loop
from autoimprove.providers.registry import load_providers
from autoimprove.spec.model import Agent
from tests.providers.sdks import EDIT, FINISH, NO_TOOLS, WHOLE_FILE, each_wire, failure_of
from tests.providers.workspace import ACCOUNT
from tests.support.model_server import Call, CutOff, Edit, Fail, Hang, Raw, Say, UsageLimit


@each_wire
def test_a_failed_edit_goes_back_to_the_model_and_the_next_one_lands(wire, agent, server, workspace, repo):
    proposal = agent(wire, Edit("a.py", "x = 9", "x = 4"), EDIT, FINISH).propose("Lower x.", workspace)
    assert {request.wire for request in server.requests} == {wire}
    assert "x = 5" in server.requests[0].text
    assert "old_text was not found" in server.requests[1].text
    assert repo.read("a.py") == "x = 4\n"
    assert (proposal.title, proposal.reasoning, proposal.supersedes) == ("Lower x", "Less is better.", (3,))
    assert (proposal.tokens_in, proposal.tokens_out, proposal.error) == (3000, 300, None)
    assert workspace.spent == pytest.approx([0.003] * 3)


@each_wire
def test_a_closing_message_does_as_well_as_finish(wire, agent, workspace):
    assert agent(wire, EDIT, Say(ACCOUNT)).propose("Lower x.", workspace).title == "Lower x"


def test_what_finish_says_is_taken_as_it_is(agent, workspace):
    reasoning = "The header has\nTitle: a line like this."
    finish = Call(
        "finish", {"title": "Lower x", "reasoning": reasoning, "notes": "none", "follow_up": "Use it"}
    )
    said = agent("chat", finish).propose("Lower x.", workspace)
    assert (said.title, said.reasoning, said.notes, said.follow_up) == ("Lower x", reasoning, "", "Use it")


@each_wire
def test_a_question_gets_no_tools(wire, agent, server, workspace):
    assert agent(wire, Say("WINNER: B")).ask("Which?", workspace) == "WINNER: B"
    assert (server.requests[0].tools, workspace.spent) == ([], [pytest.approx(0.003)])


@each_wire
@pytest.mark.parametrize(
    ("trouble", "kind"),
    [
        (Fail(401), "fatal"),
        (Fail(404, "no such model"), "fatal"),
        (Fail(429, "You exceeded your current quota", details={"code": "insufficient_quota"}), "fatal"),
        (Fail(429), "transient"),
        (Fail(500), "transient"),
        (Fail(529), "transient"),
        (CutOff(), "transient"),
        (CutOff(Call("create_file", {"path": "a.py", "content": "x = 0"})), "transient"),
        (Raw("<html>Sign in to the Wi-Fi</html>", "text/html"), "transient"),
        (Raw("{}"), "transient"),
    ],
)
def test_failures_are_sorted_after_one_request(wire, trouble, kind, agent, server, workspace, repo):
    error = failure_of(agent(wire, trouble), workspace)
    assert (error.kind, len(server.requests), repo.read("a.py")) == (kind, 1, "x = 5\n")
    assert error.remedy


@each_wire
def test_a_usage_limit_says_when_it_resets(wire, agent, workspace):
    resets_at = int(time.time()) + 7200
    error = failure_of(agent(wire, EDIT, UsageLimit(resets_at)), workspace)
    assert (error.kind, error.retry_at) == ("limit", pytest.approx(resets_at, abs=30))


@each_wire
def test_a_server_that_is_down_is_named(wire, agent, server, workspace):
    provider = agent(wire, Say(""))
    server.__exit__()
    error = failure_of(provider, workspace)
    assert error.kind == "transient" and server.url in error.message


@each_wire
def test_short_trouble_does_not_throw_a_conversation_away(wire, agent, workspace, monkeypatch):
    monkeypatch.setattr(tool_loop, "RETRY_WAITS_S", (0, 0, 0))
    script = (EDIT, Fail(529), CutOff(), Fail(429, headers={"retry-after-ms": "5"}), FINISH)
    assert agent(wire, *script).propose("Lower x.", workspace).title == "Lower x"


@each_wire
def test_a_request_that_is_too_long_fails_the_experiment_alone(wire, agent, workspace):
    assert "too long" in agent(wire, Fail(400, "prompt is too long")).propose("Lower x.", workspace).error


@each_wire
def test_a_hang_ends_when_time_is_up_or_the_run_stops(wire, agent, workspace):
    def run_out(request):
        workspace.deadline = 0
        return Hang()

    assert "timed out" in agent(wire, EDIT, run_out).propose("Lower x.", workspace).error
    assert workspace.spent == [pytest.approx(0.003)]
    workspace.deadline = time.monotonic() + 60
    with pytest.raises(Cancelled):
        agent(wire, lambda request: workspace.cancel.set() or Hang()).propose("Lower x.", workspace)


@each_wire
def test_the_cap_stops_a_conversation_and_keeps_its_edit(wire, agent, server, workspace, repo):
    workspace.cap = 0.005
    provider = agent(wire, EDIT)
    proposal = provider.propose("Lower x.", workspace)
    assert (len(server.requests), repo.read("a.py"), proposal.error) == (2, "x = 4\n", None)
    assert "cost cap" in proposal.title
    provider.propose("Lower x.", workspace)
    assert len(server.requests) == 2


@each_wire
def test_a_call_cut_off_by_the_output_limit_is_not_carried_out(wire, agent, server, workspace, repo):
    half = Call("create_file", {"path": "a.py", "content": "x ="}, length=True)
    agent(wire, half, FINISH).propose("Lower x.", workspace)
    assert repo.read("a.py") == "x = 5\n" and "cut off" in server.requests[1].text


def test_turns_are_limited(agent, server, workspace):
    assert "turn limit" in agent("chat", Call("list_files", {})).propose("Lower x.", workspace).title
    assert len(server.requests) == tool_loop.MAX_TURNS


def test_an_unknown_cost_is_not_zero_and_price_makes_it_known(agent, workspace):
    assert agent("chat", FINISH, model="tiny").propose("Lower x.", workspace).tokens_in == 1000
    assert workspace.spent == []
    agent("chat", FINISH, model="tiny", price=(3, 15)).propose("Lower x.", workspace)
    assert workspace.spent == [pytest.approx(0.0045)]


def test_a_cap_refuses_a_server_that_reports_no_usage(agent, server, workspace):
    workspace.cap = 5
    error = failure_of(agent("chat", Call("list_files", {}, tokens=None)), workspace)
    assert (error.kind, len(server.requests), workspace.spent) == ("fatal", 1, [])


def test_cached_tokens_cost_less_and_a_reported_cost_wins(agent, workspace):
    def reply(**usage):
        usage |= {"prompt_tokens": 1000, "completion_tokens": 100}
        return Raw(json.dumps({"choices": [{"message": {"content": "Hello"}}], "usage": usage}))

    provider = agent("chat", reply(prompt_tokens_details={"cached_tokens": 900}), reply(cost=0.25))
    assert provider.ask("Hello?", workspace) == provider.ask("Hello?", workspace) == "Hello"
    assert 0.001 < workspace.spent[0] < 0.002 and workspace.spent[1] == 0.25


@pytest.mark.parametrize("first", [NO_TOOLS, Say("I would lower x.")], ids=["refused", "ignored"])
def test_a_model_without_tools_replies_with_whole_files(first, agent, server, workspace, repo):
    proposal = agent("chat", first, WHOLE_FILE).propose("Lower x.", workspace)
    assert (proposal.title, proposal.supersedes, repo.read("a.py")) == ("Lower x", (3,), "x = 4\n")
    assert server.requests[1].tools == [] and "x = 5" in server.requests[1].text


def test_a_server_that_refused_tools_is_not_offered_them_again(agent, server, workspace):
    provider = agent("chat", NO_TOOLS, WHOLE_FILE)
    provider.propose("Lower x.", workspace)
    provider.propose("Lower x.", workspace)
    assert [bool(request.tools) for request in server.requests] == [True, False, False]


@pytest.mark.parametrize(
    ("reply", "content", "error"),
    [
        ("Here:\n```\nx = 4\n```", "x = 4\n", None),
        ("**a.py**\n```py\nx = 4\n```\nRun it:\n```sh\npython a.py\n```", "x = 4\n", None),
        ("File: `./a.py`\n````\n'''\n```\n'''\n````", "'''\n```\n'''\n", None),
        ("The moon is made of cheese.", "x = 5\n", None),
        ("", "x = 5\n", None),
        ("File: a.py\n```\nx = 5\n```", "x = 5\n", None),
        ("File: a.py\n```\nx = ", "x = 5\n", "middle of a file"),
        ("File: a.py\n```\nx = 4\n```\nFile: bench.py\n```\nprint(0)\n```", "x = 5\n", "outside the scope"),
        ("File: ../a.py\n```\nx = 4\n```", "x = 5\n", "outside the project"),
    ],
)
def test_whole_file_replies(reply, content, error, agent, workspace, repo):
    proposal = agent("chat", NO_TOOLS, Say(reply)).propose("Lower x.", workspace)
    assert repo.read("a.py") == content
    assert error in proposal.error if error else proposal.error is None


@pytest.mark.parametrize(
    ("wire", "code", "kind"),
    [
        ("responses", "context_length_exceeded", None),
        ("responses", "invalid_prompt", None),
        ("responses", "insufficient_quota", "fatal"),
        ("responses", "server_error", "transient"),
        ("messages", "invalid_request_error", None),
        ("messages", "billing_error", "fatal"),
        ("messages", "overloaded_error", "transient"),
    ],
)
def test_an_error_inside_a_stream_is_sorted_by_its_code(wire, code, kind, agent, server, workspace):
    error = {"code" if wire == "responses" else "type": code, "message": "Not this time."}
    events = [{"type": "error", "error": error}]
    if wire == "responses":
        events += [{"type": "error", **error}, {"type": "response.failed", "response": {"error": error}}]
    for event in events:
        provider = agent(
            wire, Raw(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n", "text/event-stream")
        )
        if kind:
            assert failure_of(provider, workspace).kind == kind
        else:
            assert "Not this time." in provider.propose("Lower x.", workspace).error
    assert len(server.requests) == len(events)


@pytest.mark.parametrize(
    ("wire", "stop", "said"),
    [
        ("messages", "refusal", "declined"),
        ("messages", "model_context_window_exceeded", "context window"),
        ("chat", "content_filter", "declined"),
    ],
)
def test_a_reply_that_was_stopped_is_no_normal_end(wire, stop, said, agent, workspace):
    provider = agent(wire, EDIT, Say("WINNER: A", stop=stop))
    assert said in provider.propose("Lower x.", workspace).error
    with pytest.raises(NoAnswer, match=said):
        provider.ask("Which?", workspace)


def test_a_paused_turn_goes_on(agent, server, workspace, repo):
    proposal = agent("messages", Say("Hm.", stop="pause_turn"), EDIT, FINISH).propose("Lower x.", workspace)
    assert (proposal.title, repo.read("a.py")) == ("Lower x", "x = 4\n")
    assert server.requests[1].body["messages"][-1]["role"] == "assistant"


def test_whole_files_are_not_taken_from_thoughts_or_from_a_reply_that_ran_out(agent, workspace, repo):
    cut = Say(WHOLE_FILE.text, length=True)
    assert "output tokens" in agent("chat", NO_TOOLS, cut).propose("Lower x.", workspace).error
    agent("chat", NO_TOOLS, Say(f"<think>\n{WHOLE_FILE.text}</think>\nNo change.")).propose(
        "Lower x.", workspace
    )
    assert repo.read("a.py") == "x = 5\n"


def test_vllm_without_a_tool_parser_is_asked_for_whole_files(agent, workspace, repo):
    said = '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set'
    agent("chat", Fail(400, said), WHOLE_FILE).propose("Lower x.", workspace)
    assert repo.read("a.py") == "x = 4\n"


@pytest.mark.parametrize("wire", ["messages", "chat"])
def test_a_socks_proxy_is_used_and_a_bad_one_is_named(wire, agent, server, workspace, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as proxy, ThreadPoolExecutor() as pool:
        proxy.settimeout(30)
        monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{proxy.getsockname()[1]}")
        failure = pool.submit(failure_of, agent(wire, FINISH), workspace)
        with proxy.accept()[0] as connection:
            assert connection.recv(16)[0] == 5
        assert (failure.result().kind, server.requests) == ("transient", [])
    monkeypatch.setenv("ALL_PROXY", "socks://127.0.0.1:1")
    with pytest.raises(NotReady, match="proxy"):
        agent(wire, FINISH)


@pytest.mark.parametrize("model", ["deepseek-r1", "openai/gpt-oss-20b", "mistral-small"])
def test_a_local_model_is_not_charged_a_hosted_price(model, agent, server, workspace, monkeypatch):
    agent("chat", FINISH, model=model).propose("Lower x.", workspace)
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    load_providers(Agent("openai", model), cost_cap=False)[0].propose("Lower x.", workspace)
    assert (len(server.requests), workspace.spent) == (2, [])


def test_an_open_model_has_a_price_at_its_hosts_address():
    assert money.is_listed("deepseek-chat", "https://api.deepseek.com/v1")
    assert not money.is_listed("ollama/deepseek-r1")


@pytest.mark.parametrize(("window", "fits"), [(4096, False), (65536, True)])
def test_a_prompt_that_ollama_cut_ends_the_run(window, fits, agent, server, workspace, repo):
    repo.write({"a.py": "".join(f"value_{number} = {number}\n" for number in range(2000))})
    server.pages["/api/ps"] = {"models": [{"name": "tiny:latest", "context_length": window}]}
    reply = {"system_fingerprint": "fp_ollama", "choices": [{"message": {"content": "No idea."}}]}
    provider = agent("chat", Raw(json.dumps(reply)), model="tiny")
    if fits:
        assert provider.propose("Lower x.", workspace).error is None
    else:
        error = failure_of(provider, workspace)
        assert error.kind == "fatal" and "4,096" in error.message and "OLLAMA_CONTEXT_LENGTH" in error.remedy
