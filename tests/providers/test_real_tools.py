"""The real agents use the engine's history and tools, as CLIs and over ACP."""

import json
import re

import pytest

from tests.providers.test_whole_runs import EDIT, IMPROVE_MD
from tests.providers.workspace import ACCOUNT
from tests.support import agent_clis
from tests.support.model_server import Call, Edit, ModelServer, Say
from tests.support.netns import in_netns

ACP = {
    "opencode": "opencode acp",
    "gemini": f"GEMINI_CLI_TRUST_WORKSPACE=true gemini --acp --model {agent_clis.MODELS['gemini']}",
}
NOTE = "Never try seven again"


def tool(name, **arguments):
    """A call to one of the engine's tools, under whatever name the client gives it."""

    def step(request):
        if offered := next(
            (each for each in request.tools if re.search(f"autoimprove_+{name}$", each)), None
        ):
            return Call(offered, arguments)
        return Call("exec", f"text(await tools.mcp__autoimprove__{name}({json.dumps(arguments)}))")

    return step


def run(name, repo, monkeypatch, script, spec):
    def step(request):
        if not request.tools:  # opencode asks for the session's title.
            return Say("A title")
        chosen = script.pop(0) if script[1:] else script[0]
        return chosen(request) if callable(chosen) else chosen

    with ModelServer(step) as server:
        agent_clis.use(name, server.url, monkeypatch)
        repo.commit(
            {"a.py": "x = 5\n", "bench.py": "from a import x\nprint('SCORE:', x)\n", "improve.md": spec}
        )
        summary = repo.json("run", "--yes")
    return summary, repo.json("log"), [each.text for each in server.requests if each.tools]


def over_acp(name, rounds):
    spec = IMPROVE_MD.format(name="acp", model="", stop=f"rounds: {rounds}").replace("price: 1000, 0\n", "")
    return f"{spec}command: {ACP[name]}\n"


def check_tools(name, repo, monkeypatch, spec):
    first = [Edit("a.py", "x = 5", "x = 7"), Say(ACCOUNT)]
    second = [
        tool("history", path="001/diff.patch"),
        EDIT,
        tool("measure"),
        tool("note", text=NOTE),
        Say(ACCOUNT),
    ]
    summary, log, asked = run(name, repo, monkeypatch, [*first, *second], spec)
    assert [each["status"] for each in log] == ["discarded", "kept", "no_change"]
    assert "+x = 7" in asked[3] and "+x = 7" not in asked[2]
    assert re.search(r"4\b.* against .*5", asked[5]) and NOTE in asked[7]
    return summary


@pytest.mark.agents
@pytest.mark.parametrize("name", agent_clis.NAMES)
@in_netns
def test_a_cli_reads_a_past_diff_measures_and_leaves_a_note(name, repo, monkeypatch):
    check_tools(
        name, repo, monkeypatch, IMPROVE_MD.format(name=name, model=agent_clis.MODELS[name], stop="rounds: 3")
    )


@pytest.mark.agents
@pytest.mark.parametrize("name", ACP)
@in_netns
def test_an_acp_agent_does_too_and_its_cost_counts(name, repo, monkeypatch):
    summary = check_tools(name, repo, monkeypatch, over_acp(name, 3))
    assert bool(summary["cost_usd"]) == (name == "opencode")


@pytest.mark.agents
@in_netns
def test_an_acp_agent_may_not_edit_out_of_scope(repo, monkeypatch):
    script = [Edit("bench.py", "from a import x", "x = 0.5"), EDIT, Say(ACCOUNT)]
    _, (only,), _ = run("gemini", repo, monkeypatch, script, over_acp("gemini", 1))
    assert (only["status"], only["files_changed"]) == ("kept", ["a.py"])
