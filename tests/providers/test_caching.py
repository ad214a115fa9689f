"""Prompts are laid out and marked so that a vendor's cache serves the next experiment."""

import json

import pytest

from autoimprove.journal.experiment import Experiment
from tests.providers.sdks import EDIT, FINISH, each_wire
from tests.support.model_server import Call, Fail, Say

MARKS = {"messages": "cache_control", "chat": "cache_control", "responses": "prompt_cache_breakpoint"}
MODELS = {"messages": "claude-sonnet-5-5", "chat": "anthropic/claude-sonnet-5.5", "responses": "gpt-6.2-sol"}


def brief(number):
    return f"Lower the score of bench.py.\n\n# Experiment {number}\n\nIt failed in test_{number}.py."


def blocks_of(request):
    messages = request.body.get("messages") or request.body["input"]
    return next(each for each in messages if each.get("role") == "user")["content"]


@each_wire
def test_a_kept_change_leaves_the_rules_and_the_other_files_cached(wire, agent, server, workspace, repo):
    provider = agent(wire, FINISH, model=MODELS[wire])
    workspace.history = [Experiment(1, "Lower x", "kept", "", files_changed=("a.py",))]
    for number, x in ((2, 4), (3, 4), (4, 3)):
        repo.write({"a.py": f"x = {x}\n", f"test_{number}.py": "assert x\n"})
        provider.propose(brief(number), workspace)
    second, third, fourth = map(blocks_of, server.requests)
    assert all(MARKS[wire] in block for block in second[:3])
    assert [one == other for one, other in zip(second, third, strict=True)] == [True, True, True, False]
    assert [one == other for one, other in zip(third, fourth, strict=True)] == [True, True, False, False]
    assert "x = 3" in fourth[2]["text"] and "assert x" in fourth[3]["text"]


def test_of_a_large_scope_only_the_hot_files_are_quoted_to_a_model_that_can_read(
    agent, server, workspace, repo
):
    cold = {f"src/{number}.py": f"cold_{number} = 1\n" for number in range(40)}
    repo.write(cold)
    workspace.files = ["a.py", *cold]
    agent("chat", Fail(400, "tiny does not support tools"), Say("No idea.")).propose(brief(1), workspace)
    with_tools, without = (each.text for each in server.requests)
    assert "x = 5" in with_tools and "from a import x" in with_tools
    assert "cold_39" not in with_tools and "cold_39" in without


def test_claudes_last_mark_moves_with_the_conversation(agent, server, workspace):
    workspace.history = [Experiment(1, "Lower x", "kept", "", files_changed=("a.py",))]
    agent("messages", EDIT, Call("list_files", {}), FINISH).propose(brief(2), workspace)
    for request in server.requests:
        assert request.body["messages"][-1]["content"][-1]["cache_control"] == {"type": "ephemeral"}
        # The service takes four at most.
        assert json.dumps(request.body).count("cache_control") == 4
    agent("chat", FINISH, model=MODELS["chat"]).propose(brief(2), workspace)
    assert server.requests[-1].body["cache_control"] == {"type": "ephemeral"}


@each_wire
def test_a_single_question_pays_for_no_write(wire, agent, server, workspace):
    agent(wire, Say("Yes"), model=MODELS[wire]).ask("Well?", workspace)
    body = server.requests[0].body
    assert MARKS[wire] not in json.dumps(body)
    assert body.get("prompt_cache_options") == ({"mode": "explicit"} if wire == "responses" else None)


@pytest.mark.parametrize(("wire", "model"), [("chat", "qwen3-coder"), ("responses", "gpt-5.4")])
def test_a_model_that_knows_no_marks_gets_plain_text(wire, model, agent, server, workspace):
    agent(wire, FINISH, model=model).propose(brief(1), workspace)
    text = blocks_of(server.requests[0])
    assert text.index("Lower the score") < text.index("x = 5") < text.index("# Experiment 1")


@each_wire
def test_a_gateway_that_refuses_marks_is_sent_none(wire, agent, workspace):
    def gateway(request):
        marked = MARKS[wire] in json.dumps(request.body)
        return Fail(400, f"Unknown parameter: {MARKS[wire]}") if marked else FINISH

    assert agent(wire, gateway, model=MODELS[wire]).propose(brief(1), workspace).title == "Lower x"
