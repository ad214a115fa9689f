"""`provider: acp` against a scripted agent. The real ones are in test_real_tools.py."""

import pytest

from tests.support.scripted import improve_md, lib, project

AGENT = """\
import json, shutil, sys
heard, ending = sys.argv[1:]
answers = {"initialize": {"protocolVersion": 1}, "session/new": {"sessionId": "s"}}
if ending != "never":
    answers["session/prompt"] = {"stopReason": ending}

def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)

def update(kind, **fields):
    send(method="session/update", params={"sessionId": "s", "update": {"sessionUpdate": kind, **fields}})

for message in map(json.loads, sys.stdin):
    print(message["method"], file=open(heard, "a"))
    if message["method"] == "session/prompt" and ending != "never":
        shutil.copy("better.txt", "lib.py")
        for total in (0.25, 0.75):
            update("usage_update", used=1, size=9, cost={"amount": total, "currency": "USD"})
        update("agent_message_chunk", content={"type": "text", "text": "Title: Halve it"})
    if message["method"] in answers:
        send(id=message["id"], result=answers[message["method"]])
"""


def experiment(repo, heard, ending, agent=""):
    spec = improve_md(f"python3 agent.py {heard} {ending}", stop="rounds: 1", agent=agent)
    spec = spec.replace("provider: command", "provider: acp")
    project(repo, [], files={"agent.py": AGENT, "better.txt": lib(50), "improve.md": spec})
    repo.cli("run", "--yes")
    (only,) = repo.json("log")
    return only


def test_an_edit_is_judged_and_the_last_total_is_its_cost(repo, tmp_path):
    only = experiment(repo, tmp_path / "heard", "end_turn")
    assert (only["status"], only["title"], only["score"]) == ("kept", "Halve it", 50)
    assert only["cost_usd"] == pytest.approx(0.75)


def test_a_refusal_is_an_error(repo, tmp_path):
    only = experiment(repo, tmp_path / "heard", "refusal")
    assert (only["status"], only["reason"]) == ("error", "the agent stopped with `refusal`")


def test_an_agent_is_cancelled_at_the_deadline(repo, tmp_path):
    only = experiment(repo, tmp_path / "heard", "never", agent="timeout: 8s")
    assert only["reason"] == "the agent timed out after 8.0s"
    assert (tmp_path / "heard").read_text().split()[-2:] == ["session/prompt", "session/cancel"]
