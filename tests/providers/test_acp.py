"""`provider: acp` against a scripted agent. The real ones are in test_real_tools.py."""

import sys

import pytest

from tests.support.scripted import improve_md, lib, project

# Each experiment takes the next of the endings that the command line lists.
AGENT = """\
import json, os, re, shutil, sys
endings = sys.argv[1:]

def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)

def update(what, **fields):
    send(method="session/update", params={"sessionId": "s", "update": {"sessionUpdate": what, **fields}})

def may_edit(path):
    update("tool_call", toolCallId=path, title="Edit", kind="edit")
    update("tool_call_update", toolCallId=path, locations=[{"path": os.path.abspath(path)}])
    options = [{"optionId": kind, "name": kind, "kind": kind} for kind in ("allow_once", "reject_once")]
    params = {"sessionId": "s", "toolCall": {"toolCallId": path}, "options": options}
    send(id="may", method="session/request_permission", params=params)
    return json.loads(input())["result"]["outcome"]["optionId"] == "allow_once"

for message in map(json.loads, sys.stdin):
    method = message["method"]
    if method == "initialize":
        send(id=message["id"], result={"protocolVersion": 1})
    elif method == "session/new":
        send(id=message["id"], result={"sessionId": "s"})
    elif method == "session/cancel":
        update("usage_update", used=1, size=9, cost={"amount": 0.5, "currency": "USD"})
        send(id=turn, result={"stopReason": "cancelled"})
    elif method == "session/prompt":
        turn, text = message["id"], message["params"]["prompt"][0]["text"]
        ending = endings[int(re.search(r"# Experiment (\\d+)", text)[1]) - 1]
        if ending == "crash":
            os.kill(os.getpid(), 9)
        if ending == "never":
            continue
        for path in filter(may_edit, ["bench.py", "lib.py"]):
            shutil.copy("better.txt", path)
        for total in (0.25, 0.75):
            update("usage_update", used=1, size=9, cost={"amount": total, "currency": "USD"})
        update("agent_message_chunk", content={"type": "text", "text": "Title: Halve it"})
        send(id=turn, result={"stopReason": ending})
"""
WITH_THE_SDK = """\
import asyncio, shutil, acp

class Agent:
    async def initialize(self, protocol_version, **_):
        return acp.schema.InitializeResponse(protocol_version=protocol_version)
    async def new_session(self, **_):
        return acp.schema.NewSessionResponse(session_id="s")
    async def prompt(self, **_):
        shutil.copy("better.txt", "lib.py")
        return acp.schema.PromptResponse(stop_reason="end_turn")

asyncio.run(acp.run_agent(Agent()))
"""


def experiments(repo, *endings, source=AGENT, agent="", code=0):
    command = f"{sys.executable} -B agent.py {' '.join(endings)}"
    spec = improve_md(command, stop=f"rounds: {len(endings)}", agent=agent)
    spec = spec.replace("provider: command", "provider: acp")
    project(repo, [], files={"agent.py": source, "better.txt": lib(50), "improve.md": spec})
    return repo.json("run", "--yes", code=code), repo.json("log")


def test_a_crash_or_a_refusal_costs_one_experiment_and_permission_follows_the_scope(repo):
    _, (crashed, refused, kept) = experiments(repo, "crash", "refusal", "end_turn")
    assert crashed["status"] == "error" and "before it had finished" in crashed["reason"]
    assert (refused["status"], refused["reason"]) == ("error", "the agent stopped with `refusal`"), refused[
        "output"
    ]
    assert (kept["status"], kept["title"], kept["files_changed"]) == ("kept", "Halve it", ["lib.py"])
    assert kept["cost_usd"] == pytest.approx(0.75)


def test_an_agent_written_with_the_python_sdk_works(repo):
    _, (only,) = experiments(repo, "end_turn", source=WITH_THE_SDK)
    assert only["status"] == "kept"


def test_a_program_that_never_speaks_the_protocol_ends_the_run(repo):
    summary, log = experiments(repo, "end_turn", source="raise SystemExit(2)", code=1)
    assert (summary["stop_reason"], log) == ("provider_failed", [])


def test_an_agent_is_cancelled_at_the_deadline(repo):
    _, (only,) = experiments(repo, "never", agent="timeout: 5s")
    # It reports this cost when it hears of the cancellation.
    assert (only["reason"], only["cost_usd"]) == ("the agent timed out after 5.0s", 0.5)
