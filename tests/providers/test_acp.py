"""`provider: acp` against a scripted agent. The real ones are in test_real_tools.py."""

import sys

import pytest

from autoimprove.agent.provider import ProviderError
from autoimprove.providers.acp_agent import AcpProvider
from autoimprove.spec.model import Agent
from tests.providers.sdks import in_process
from tests.providers.workspace import sandboxed_workspace
from tests.support.scripted import lib, light_project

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
        shutil.copy("better.txt", "a.py")
        return acp.schema.PromptResponse(stop_reason="end_turn")

asyncio.run(acp.run_agent(Agent()))
"""


def command(*endings):
    return f"{sys.executable} -B agent.py {' '.join(endings)}"


def propose(repo, source, *endings, seconds=300, **assignment):
    repo.write({"agent.py": source, "better.txt": "x = 4\n"})
    workspace = sandboxed_workspace(repo, seconds, **assignment)
    provider = AcpProvider(Agent("acp", command=command(*endings), timeout_s=seconds))
    return provider.propose("# Experiment 1", workspace), workspace


def test_a_crash_or_a_refusal_costs_one_experiment_and_permission_follows_the_scope(repo):
    light_project(repo, [], stop="rounds: 3", files={"agent.py": AGENT, "better.txt": lib(50)})
    in_process(
        repo, "run", "--yes", "--provider", "acp", "--command", command("crash", "refusal", "end_turn")
    )
    crashed, refused, kept = repo.json("log")
    assert crashed["status"] == "error" and "before it had finished" in crashed["reason"]
    assert (refused["status"], refused["reason"]) == ("error", "the agent stopped with `refusal`")
    assert (kept["status"], kept["title"], kept["files_changed"]) == ("kept", "Halve it", ["lib.py"])
    assert kept["cost_usd"] == pytest.approx(0.75)


def test_an_agent_written_with_the_python_sdk_works(repo):
    proposal, workspace = propose(repo, WITH_THE_SDK)
    assert (proposal.error, (workspace.path / "a.py").read_text()) == (None, "x = 4\n")


def test_a_program_that_never_speaks_the_protocol_ends_the_run(repo):
    with pytest.raises(ProviderError, match="before it answered") as raised:
        propose(repo, "raise SystemExit(2)")
    assert raised.value.kind == "fatal"


def test_an_agent_is_cancelled_at_the_deadline(repo):
    spent = []
    proposal, _ = propose(repo, AGENT, "never", seconds=5, on_spend=spent.append)
    # It reports this cost when it hears of the cancellation.
    assert (proposal.error, spent) == ("the agent timed out after 5.0s", [0.5])
